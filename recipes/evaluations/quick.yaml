# What `factory eval` runs: a few minutes for each small local model.
name: eval
