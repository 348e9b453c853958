"""What runs inside the server's own environment. main.py is its script; none of it imports safety_factory."""
