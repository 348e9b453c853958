"""What the stages store, each with its format version: runs, labels, suites, data sets and defences."""
