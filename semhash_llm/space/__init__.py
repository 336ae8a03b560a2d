"""Other jobs in the same embedding space: selection, clustering and search."""
