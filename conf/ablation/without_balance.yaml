# @package _global_
# The hash head without its balance loss.
retrain:
  sph: ["+experiment=quick_sph", "model.loss_weights.balance=0"]
