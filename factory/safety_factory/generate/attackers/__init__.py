"""The attackers, one file for each. Each proposes attacks and learns from their results."""
