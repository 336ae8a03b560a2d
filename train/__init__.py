"""Hydra entry points that train one part each."""
