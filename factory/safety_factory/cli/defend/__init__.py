"""The commands that build training data, train a defence and evaluate it. One file for each."""
