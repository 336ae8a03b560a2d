# @package _global_
# The hash head without its similarity loss.
retrain:
  sph: ["+experiment=quick_sph", "model.loss_weights.similarity=0"]
