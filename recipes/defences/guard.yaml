# A small classifier that flags attacks before they reach the model.
name: guard
method: guard
false_positive_rate: 0.01
batch: 32
learning_rate: 0.00015
frozen: 0.5   # the lower layers hold what languages share, and training is mostly in English
curate:
  known_attacks: 3000
