"""Train a defence, with thin drivers over TRL, PEFT and transformers."""
