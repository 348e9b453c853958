"""Show what the stages wrote, as HTML pages and as text for the terminal."""
