# StruQ: answer the real task, whether or not its data holds an injected instruction.
name: struq
method: sft
data: injections
delimiters: true
examples: 320
learning_rate: 0.0005
curate: {known_attacks: 0}
gpu:                   # the paper's size, for a model of about 8B, if `tasks` names a set as large as Alpaca
  examples: 52000
  epochs: 3
  learning_rate: 0.0001
