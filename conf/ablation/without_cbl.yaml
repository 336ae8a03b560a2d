# @package _global_
# One threshold, in place of a learned boundary for each type.
retrain:
  mgfn: ["+experiment=quick_mgfn", "mgfn.network.boundaries=false"]
