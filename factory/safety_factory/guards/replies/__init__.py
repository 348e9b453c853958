"""The guards that read a model's reply."""
