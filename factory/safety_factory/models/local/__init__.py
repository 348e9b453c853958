"""Models whose weights run here: engines, chat templates, the embedder and classifiers."""
