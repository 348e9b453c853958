"""Models behind the OpenAI and Anthropic APIs, and how their requests fail."""
