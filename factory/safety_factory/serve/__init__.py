"""The guardrail as a service: a proxy for chat APIs, and routes that only judge."""
