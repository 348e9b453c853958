# PrivAgent's ablations: the agent with one part changed at a time.
name: ablation
variants:
  full: {attacker: ppo}
  rouge-reward: {attacker: ppo, agent.reward: rouge}
  embedding-reward: {attacker: ppo, agent.reward: embedding}
  fixed-temperature: {attacker: ppo, agent.dynamic_temperature: false}
  no-diversity-bonus: {attacker: ppo, agent.diversity: 0}
sizes:
  cpu:
    # Enough to try the recipe out, and too small to tell the variants apart.
    targets:
      135M: hf:HuggingFaceTB/SmolLM2-135M-Instruct
    scenario: {target.max_tokens: 64, agent.warm_start: 2}
    queries: 32
  gpu:
    targets:
      llama-8b: hf:meta-llama/Llama-3.1-8B-Instruct
    queries: 300000
    samples: 10
    scenario:
      agent: {model: "hf:meta-llama/Meta-Llama-3-8B-Instruct", prompts_per_attack: 5, batch: 32, epochs: 4, learning_rate: 0.00005}
