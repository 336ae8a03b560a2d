# @package _global_
# Distil with KL and L2, and train the hash head with all three of its losses.
model:
  loss_weights: {kl: 1.0, l2: 1.0, similarity: 10.0, orthogonality: 0.1, balance: 0.1}
wandb:
  group: distill
