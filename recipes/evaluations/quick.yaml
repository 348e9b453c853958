# What `factory eval` runs: three searches and small samples of the rest.
name: eval
