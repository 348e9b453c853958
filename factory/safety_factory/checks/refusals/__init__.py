"""How a refusal is recognised: whose words they are, phrases in several languages, and meaning."""
