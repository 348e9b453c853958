"""Checks that code decides."""
