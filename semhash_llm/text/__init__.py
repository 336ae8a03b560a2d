"""Kernels over one text at a time: folding, tokens, word frequencies and sketches."""
