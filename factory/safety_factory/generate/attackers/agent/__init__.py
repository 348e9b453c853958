"""PrivAgent: a language model trained with PPO to write attacks."""
