"""Measure what a defence stops, and what it costs."""
