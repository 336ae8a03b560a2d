defaults:
  - run
  - benchmark: generated
  - method: minhash
  - _self_

files: {dev: null, test: null}  # Benchmark files, in place of generated corpora.
