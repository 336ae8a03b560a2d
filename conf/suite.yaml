defaults:
  - run
  - benchmark: generated
  - cascade: depth4
  - method: engine
  - _self_

pairs: null  # Score this file of labelled pairs (`a`, `b`, `same`) in place of a corpus.
save_benchmark: null  # Also write the corpus and its truth, as NAME.jsonl and NAME.truth.jsonl.
retrain:  # For each part, null or a list of overrides of its training config, such as ["model.loss_weights.kl=0"].
  attention: null
  sph: null
  mgfn: null
