# @package _global_
# MGFN without its semantic branch.
retrain:
  mgfn: ["+experiment=quick_mgfn", "mgfn.network.branches=[character,token]"]
