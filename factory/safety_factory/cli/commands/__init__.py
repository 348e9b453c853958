"""One file for each command: flags in, one call of `workflows`, text out."""
