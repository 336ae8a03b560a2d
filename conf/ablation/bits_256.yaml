# @package _global_
# Another code length.
retrain:
  sph: ["+experiment=quick_sph", "model.hash_head.bits=256"]
