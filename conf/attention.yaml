defaults:
  - run
  - teacher: minilm
  - trainer: cpu
  - _self_

resume: null  # An earlier run's folder.
epochs: 1

pages:
  _target_: data.pages.Pages
  examples: 80000  # At most.
  passages: {train: 8000, dev: 500, test: 500}  # With the teacher's attention; at most.
  batch_size: 32
  seed: ${seed}

model:
  _target_: models.attention.AttentionModule
  scorer:
    _target_: semhash_llm.networks.scorer.Scorer
    rows: 8192
    width: 24
    hidden: 16
    cues: 2
  loss_weights: {content: 1.0, attention: 1.0}
  word_noise: 1.2  # Times the IDF: the chance that a word of a site is replaced.
  word_decay: 0.2
  learning_rate: 0.04
  weight_decay: 0.05
