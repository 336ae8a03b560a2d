# @package _global_
# The released student: as `distill`, with far more rows started from the teacher's words.
defaults:
  - distill
  - _self_

passages:
  words: {english: 50000, chinese: 30000, other: 2500}
