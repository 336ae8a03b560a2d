# @package _global_
# The reference for the SPH ablations.
retrain:
  sph: ["+experiment=quick_sph"]
