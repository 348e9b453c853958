"""Call models behind the OpenAI and Anthropic APIs, and handle their failures."""
