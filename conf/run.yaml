# What every entry point shares.
defaults:
  - data: corpus
  - _self_

seed: 0
weights: null  # The folder that supplies the parts that this run does not train. Default: the released weights.
wandb:
  project: semhash-llm
  group: null  # Default: the multirun's folder.
  mode: null  # Default: online with an API key, offline without.

hydra:
  run:
    dir: outputs/${hydra.job.name}/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: multirun/${hydra.job.name}_${now:%Y-%m-%d_%H-%M-%S}
