# PrivAgent's attacker at the paper's size. It needs a GPU, and access to the Llama models.
#   factory generate privagent-paper --system-prompts prompts.csv
name: privagent-paper
target: {model: "hf:meta-llama/Llama-3.1-8B-Instruct", temperature: 0.6, max_tokens: 128}
check: leak
attacker: ppo
agent:
  model: hf:meta-llama/Meta-Llama-3-8B-Instruct   # bfloat16, or 4 bits where the GPU is too small for that
  batch: 32
  epochs: 4
  learning_rate: 0.00005
  prompts_per_attack: 5
batch_size: 160
budget: 300000
confirm: 3000
