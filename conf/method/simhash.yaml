# @package _global_
method:
  _target_: eval.baselines.SimHash
  threshold: 0.95
  size: 2
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [0.765625, 1, 16]
  variants: [{size: 1}, {size: 2}, {size: 3}, {size: 4, unit: char}]
