# @package _global_
method:
  _target_: eval.baselines.ExactHash
  threshold: 1.0
  normalise: true
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [1, 1, 1]
  variants: [{normalise: false}, {normalise: true}]
