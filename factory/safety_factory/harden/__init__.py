"""Attack, curate, train and attack again, for several rounds."""
