# sft with more rows. It is what `factory harden` trains in each round.
name: sft-full
method: sft
learning_rate: 0.0007
batch: 16
curate:
  refusals: 48
  answer_tokens: 64
  openings: 2000    # a reply sets its course in its first tokens, and such rows cost a seventh as much
  recitals: 700     # breaking off a leak that has begun needs no attack to be recognised
  benign_ratio: 4
