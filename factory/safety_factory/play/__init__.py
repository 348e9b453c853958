"""Send attacks to the target of a scenario, as the search, the release gate and `factory try` all do."""
