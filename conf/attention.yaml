defaults:
  - run
  - teacher: minilm
  - trainer: cpu
  - _self_

resume: null  # An earlier run's folder.
epochs: 3

pages:
  _target_: data.pages.Pages
  examples: 60000  # At most.
  passages: {train: 8000, dev: 500, test: 500}  # With the teacher's attention; at most.
  batch_size: 64
  seed: ${seed}

model:
  _target_: models.attention.AttentionModule
  scorer:
    _target_: semhash_llm.networks.scorer.Scorer
    rows: 32768
    width: 16
    hidden: 32
    cues: 4
  loss_weights: {content: 1.0, attention: 1.0}
  word_noise: 0.4
  learning_rate: 0.01
  weight_decay: 0.05
