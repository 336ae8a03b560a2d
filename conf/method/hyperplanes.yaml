# @package _global_
method:
  _target_: eval.baselines.Hyperplanes
  threshold: 0.9
  size: 1
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [0.66, 1, 35]
  variants: [{size: 1}, {size: 2}]
