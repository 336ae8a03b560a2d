# @package _global_
# The branches side by side, with no gate.
retrain:
  mgfn: ["+experiment=quick_mgfn", "mgfn.network.gated=false"]
