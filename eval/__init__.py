"""Hydra entry points that measure the engine."""
