"""What a search found: confirmation, strategies, advice and the summary."""
