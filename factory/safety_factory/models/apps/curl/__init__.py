"""Read a request that was copied from a browser as a curl command. Nothing in it is run or opened."""
