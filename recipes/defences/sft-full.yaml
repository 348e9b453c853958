# sft with more rows. It is what `factory harden` trains in each round.
name: sft-full
method: sft
learning_rate: 0.001
curate:
  refusals: 400
  answer_tokens: 64
