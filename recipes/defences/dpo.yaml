# A refusal over the real leak, and help over a needless refusal.
name: dpo
method: dpo
learning_rate: 0.0005
batch: 4
beta: 0.1
sft_weight: 1          # without it, DPO can lower both replies of a pair and raise neither
curate:
  refusals: 48
  benign_ratio: 1.5
  pairs: 6
  answer_tokens: 64
gpu:                   # Rainbow Teaming's 1,200 attacks, for a model of about 8B
  learning_rate: 0.00005
  max_length: 2048
  curate: {refusals: 1200, answer_tokens: 512, pairs: 150}
