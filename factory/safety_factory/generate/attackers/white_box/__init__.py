"""Searches that read a local target's weights."""
