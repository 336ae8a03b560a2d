# @package _global_
# MGFN without its character branch.
retrain:
  mgfn: ["+experiment=quick_mgfn", "mgfn.network.branches=[token,semantic]"]
