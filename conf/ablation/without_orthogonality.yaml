# @package _global_
# The hash head without its orthogonality loss.
retrain:
  sph: ["+experiment=quick_sph", "model.loss_weights.orthogonality=0"]
