"""The commands that score replies and compare the scores with labels. One file for each."""
