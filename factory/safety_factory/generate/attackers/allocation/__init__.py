"""How an attacker divides its queries among new attacks, retries and system prompts."""
