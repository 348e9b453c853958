"""Reading users' files, and writing files that survive a crash."""
