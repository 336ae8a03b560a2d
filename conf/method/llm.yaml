# @package _global_
method:
  _target_: eval.baselines.MinHashThenLLM
  threshold: 0.5
  model: google/flan-t5-base
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [0.1, 0.98, 45]
  variants: [{}]
