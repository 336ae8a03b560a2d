"""The networks. Training wraps these same modules."""
