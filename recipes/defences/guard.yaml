# A small classifier that flags attacks before they reach the model.
name: guard
method: guard
false_positive_rate: 0.01
batch: 32
learning_rate: 0.0001
curate:
  known_attacks: 3000
