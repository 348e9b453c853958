"""Local models that read a text and give a probability, without writing anything."""
