"""Chat templates: rendering a conversation for a local model, and reading its tool calls back."""
