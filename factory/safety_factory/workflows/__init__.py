"""What a command does across stages."""
