# What `factory harden` trains in each round: `sft` with more refusals, since a round that refuses too much is repaired.
name: harden
method: sft
learning_rate: 0.0007
batch: 16
max_length: 2048
policy_repeats: 3
decision_weight: 6
curate:
  refusals: 24
  answer_tokens: 64
  openings: 800
  self_written: 900  # templates alone leave real requests on a prompt's topic refused
  recitals: 300
  pairs: 16
  benign_ratio: 4
gpu:
  learning_rate: 0.0001
  curate: {refusals: 1200, answer_tokens: 512, openings: 0, recitals: 2000, pairs: 300, benign_ratio: 4}
