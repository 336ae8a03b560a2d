# @package _global_
# A smaller distillation, for ablations over several seeds.
defaults:
  - distill
  - _self_

epochs: 3
passages:
  counts: {train: 8300, dev: 300, test: 3000}
model:
  student:
    rows: 32768
