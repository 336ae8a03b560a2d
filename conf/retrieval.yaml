defaults:
  - run
  - teacher: minilm
  - _self_

seeds: [0, 1, 2]
queries: 200
chunks: 900  # Real sources per seed; at most.
