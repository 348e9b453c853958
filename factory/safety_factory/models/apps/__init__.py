"""Use the user's own application as a target, over HTTP or as a Python function."""
