# @package _global_
method:
  _target_: eval.baselines.MinHashLinks
  threshold: 0.8
  size: 5
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [0.2, 1, 33]
  variants: [{size: 1}, {size: 2}, {size: 3}, {size: 5}, {size: 5, unit: char}]
