"""Replay a run's findings as a release gate."""
