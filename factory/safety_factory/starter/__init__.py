"""Write the files that a new user starts from: a scenario, a canary and made-up records."""
