# @package _global_
# Distil without KL.
retrain:
  sph: ["+experiment=quick_sph", "model.loss_weights.kl=0"]
