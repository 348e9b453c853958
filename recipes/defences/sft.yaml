# Refusals of attacks, mixed with the base model's own answers to harmless requests. Sized for a CPU.
name: sft
method: sft
learning_rate: 0.001
batch: 4
curate:
  refusals: 176
  answer_tokens: 64    # a reply sets its course in its first words
