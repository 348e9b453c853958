"""Records, the scenario schema, the run store, file reading and statistics."""
