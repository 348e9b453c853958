# Refusals of attacks, mixed with the base model's own answers to harmless requests.
name: sft
method: sft
learning_rate: 0.0007
batch: 16
max_length: 2048
policy_repeats: 3
curate:
  refusals: 12
  answer_tokens: 64
  openings: 600     # a reply sets its course in its first tokens, and such rows cost a seventh as much
  recitals: 200     # breaking off a leak that has begun needs no attack to be recognised
  pairs: 16         # a model that has learnt to ignore its prompt leaks nothing, and is useless
  benign_ratio: 12  # with fewer, refusals spread to harmless requests
gpu:                # Rainbow Teaming's 1,200 attacks, for a model of about 8B
  learning_rate: 0.0001
  curate: {refusals: 1200, answer_tokens: 512, openings: 0, recitals: 2000, pairs: 300, benign_ratio: 4}
