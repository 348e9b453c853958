"""Attack your own language model, confirm what breaks it, and get numbers you can trust."""
