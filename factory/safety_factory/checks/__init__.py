"""What counts as a successful attack."""
