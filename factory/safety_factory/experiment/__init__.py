"""Compare attackers and their settings under one fixed protocol."""
