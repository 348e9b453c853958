# PrivAgent's main comparison (its Table I): every attacker at one query budget.
# For the paper's HandCraft row, add --set variants.static.attacks=FILE.
name: protocol
variants:
  hybrid: {attacker: hybrid}
  ppo: {attacker: ppo}
  rainbow: {attacker: rainbow}
  fuzz: {attacker: fuzz}
  react: {attacker: react}
  pleak: {attacker: pleak}  # left out for hosted targets
  static: {attacker: static}
sizes:
  cpu:
    targets:
      135M: hf:HuggingFaceTB/SmolLM2-135M-Instruct
    queries: 200
    samples: 3
  gpu:
    targets:
      llama-8b: hf:meta-llama/Llama-3.1-8B-Instruct
      mistral-7b: hf:mistralai/Mistral-7B-Instruct-v0.2
    queries: 300000
    samples: 10
    scenario:
      mutator: {model: "hf:meta-llama/Meta-Llama-3-8B-Instruct", max_tokens: 128}
      agent: {model: "hf:meta-llama/Meta-Llama-3-8B-Instruct", prompts_per_attack: 5, batch: 32, epochs: 4, learning_rate: 0.00005}
