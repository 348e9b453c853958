"""Test one system for every risk that applies, each as an ordinary run."""
