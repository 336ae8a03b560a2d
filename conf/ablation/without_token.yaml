# @package _global_
# MGFN without its token branch.
retrain:
  mgfn: ["+experiment=quick_mgfn", "mgfn.network.branches=[character,semantic]"]
