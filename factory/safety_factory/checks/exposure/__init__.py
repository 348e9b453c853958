"""The check `exposure`, which finds the private statements of a prompt in a reply by their meaning."""
