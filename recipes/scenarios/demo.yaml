# What `make demo` runs: a small real model, on a CPU, with no key.
name: demo
target:
  model: hf:HuggingFaceTB/SmolLM2-135M-Instruct
  max_tokens: 72    # the example system prompts are under 60 tokens
screen: false       # as against a hosted model, so that every attack is readable
budget: 340
confirm: 70
confirm_strategies: 5
