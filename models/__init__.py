"""The trainable parts as LightningModules, their losses and their teacher."""
