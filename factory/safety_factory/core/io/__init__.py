"""Read users' files, and write files that survive a crash."""
