defaults:
  - run
  - _self_

words: {english: 160000, chinese: 200000, other: 15000}
min_documents: 4
