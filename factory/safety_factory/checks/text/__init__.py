"""Text matching that checks share: folding, undoing disguises, and similarity."""
