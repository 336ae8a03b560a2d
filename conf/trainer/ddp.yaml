# One process per device, on GPUs if there are any. Each process takes a batch of its own in every step.
defaults:
  - cpu
  - _self_

accelerator: auto
devices: 2
strategy:
  _target_: lightning.pytorch.strategies.DDPStrategy
  start_method: spawn  # The script then runs once, and only the steps of `fit` run in every process.
  find_unused_parameters: true
