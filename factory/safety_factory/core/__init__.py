"""What every layer shares: records, errors, statistics, settings, stored formats and file access."""
