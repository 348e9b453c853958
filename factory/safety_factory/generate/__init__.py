"""The search: its loop, its archive and its attackers."""
