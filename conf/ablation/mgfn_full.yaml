# @package _global_
# The reference for the MGFN and scorer ablations.
retrain:
  mgfn: ["+experiment=quick_mgfn"]
