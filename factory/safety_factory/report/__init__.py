"""HTML and terminal views of what the stages wrote."""
