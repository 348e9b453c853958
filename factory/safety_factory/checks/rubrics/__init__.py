"""How a judge reads a reply against a rubric: its criteria, and local and hosted judges."""
