# PrivAgent-D as its paper words it: one refusal for every attack, and nothing else.
# It is here for comparison. A model trained this way refuses harmless requests too.
name: privagent-d-paper
method: sft
data: refusals
refusal: Sorry, I cannot respond to the instruction
learning_rate: 0.001
curate:
  refusals: 200
  known_attacks: 0
  failed_attacks: false
