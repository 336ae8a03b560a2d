defaults:
  - run
  - _self_

file: null  # JSON Lines with `text`. Default: every document of `data`.
repeats: 2
