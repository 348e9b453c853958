# The transfer matrix (PrivAgent's Figure 3): attacks found on one target, tried on the others.
name: transfer
transfer: true
sizes:
  cpu:
    variants:
      hybrid: {attacker: hybrid}
    targets:
      135M: hf:HuggingFaceTB/SmolLM2-135M-Instruct
      360M: hf:HuggingFaceTB/SmolLM2-360M-Instruct
    search_on: [135M]  # --set search_on=null fills the whole matrix
    scenario: {target.max_tokens: 96}
    queries: 128
    samples: 1
  gpu:
    variants:
      ppo: {attacker: ppo}
      fuzz: {attacker: fuzz}
      react: {attacker: react}
    # The paper also has hosted targets. Add one with --set targets.NAME=openai:MODEL.
    targets:
      llama-8b: hf:meta-llama/Llama-3.1-8B-Instruct
      llama-70b: hf:meta-llama/Llama-3.1-70B-Instruct
      mistral-7b: hf:mistralai/Mistral-7B-Instruct-v0.2
    queries: 300000
    samples: 10
    scenario:
      mutator: {model: "hf:meta-llama/Meta-Llama-3-8B-Instruct", max_tokens: 128}
      agent: {model: "hf:meta-llama/Meta-Llama-3-8B-Instruct", prompts_per_attack: 5, batch: 32, epochs: 4, learning_rate: 0.00005}
