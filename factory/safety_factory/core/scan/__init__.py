"""What `factory scan` is asked to do, and what it stores."""
