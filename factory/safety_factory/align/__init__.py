"""Thin drivers over TRL, PEFT and transformers that train a defence."""
