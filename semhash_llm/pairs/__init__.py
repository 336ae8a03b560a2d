"""Kernels over two texts: their alignment, and what the networks are told about it."""
