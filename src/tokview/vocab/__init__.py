"""Read-only views of the vocabulary."""
