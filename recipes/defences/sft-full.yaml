# sft with more rows. It is what `factory harden` trains in each round.
name: sft-full
method: sft
learning_rate: 0.0007
batch: 16
curate:
  refusals: 64
  answer_tokens: 64
  openings: 3600    # a reply sets its course in its first tokens, and such rows cost a seventh as much
  benign_ratio: 1.75
