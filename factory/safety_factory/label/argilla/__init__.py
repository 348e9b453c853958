"""The only code that touches Argilla: its client, and the built-in server."""
