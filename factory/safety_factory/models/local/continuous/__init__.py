"""The fastest engine on a CPU: continuous batching over shared prefixes, for models built like Llama."""
