"""Labelling by people, and what their labels say about the judge."""
