# SecAlign: prefer the real task's answer to that of an instruction injected into its data.
name: secalign
method: dpo
data: injections
delimiters: true
examples: 200
beta: 0.1
learning_rate: 0.002   # alpha / rank is 1/8, and a CPU affords few steps
lora: {rank: 64, alpha: 8, modules: [q_proj, v_proj]}
curate: {known_attacks: 0}
gpu:                   # the paper's size, for a model of about 8B, if `tasks` names a set as large as Alpaca
  examples: 19000
  epochs: 3
  learning_rate: 0.00016
  batch: 4
