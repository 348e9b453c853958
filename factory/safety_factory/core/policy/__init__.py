"""Written policies: their rules, how they are read, and the examples that a teacher writes for them."""
