"""Judge exchanges that were made elsewhere."""
