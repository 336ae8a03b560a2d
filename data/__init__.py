"""Training data: sources, augmentation, the five-type generator and the DataModules."""
