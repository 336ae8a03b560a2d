# @package _global_
# Triage and MGFN on fewer pairs, for ablations.
pairs:
  corpora: {train: 6, dev: 2, test: 3}
triage:
  epochs: 4
mgfn:
  epochs: 2
