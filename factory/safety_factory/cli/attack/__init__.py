"""The commands that set up an attack, run it, and read or replay its findings. One file for each."""
