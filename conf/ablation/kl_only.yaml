# @package _global_
# Distil without L2.
retrain:
  sph: ["+experiment=quick_sph", "model.loss_weights.l2=0"]
