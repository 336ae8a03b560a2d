defaults:
  - run
  - trainer: cpu
  - _self_

resume: null  # An earlier run's folder.

pairs:
  corpora: {train: 32, dev: 5, test: 5}  # How many corpora are generated from each split.
  families: 3000  # In each corpus; at most.
  seed: 0  # Apart from the run's seed, so that seeds are compared on the same pairs.

screen:
  epochs: 4
  batch_size: 1024
  network:
    _target_: semhash_llm.networks.triage.Triage
    hidden: 32
  model:
    _target_: models.verifiers.ScreenModule
    loss_weights: {wanted: 1.0}
    learning_rate: 0.01
    weight_decay: 0.05

triage:
  epochs: 6
  batch_size: 512
  network:
    _target_: semhash_llm.networks.triage.Triage
    hidden: 32
  model:
    _target_: models.verifiers.TriageModule
    loss_weights: {redundant: 1.0, type: 0.1}
    noise: 0.1
    learning_rate: 0.004
    weight_decay: 0.05

mgfn:
  epochs: 4
  batch_size: 128
  logit_band: 5.0
  rest_share: 0.03
  network:
    _target_: semhash_llm.networks.mgfn.MGFN
    width: 64
    branches: [character, token, semantic]
    gated: true
    boundaries: true
    dropout: 0.1
    passes: 8
  model:
    _target_: models.verifiers.MGFNModule
    loss_weights: {redundant: 1.0, boundary: 0.2}
    margin: 0.5
    noise: 0.1
    learning_rate: 0.002
    weight_decay: 0.05
