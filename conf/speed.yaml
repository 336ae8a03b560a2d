defaults:
  - run
  - benchmark: generated
  - _self_

# `ten` comes first, and its first run compiles the kernels if need be.
cases: [ten, small, large, lines, limited, parquet, zstd, gzip, python, ray, hidden, index, notices, pages, record]
file: null  # Time only this JSON Lines file, whose records have `text`.
inputs: null  # A folder in which the inputs stay for later runs. They take about 7 GB.

copies: 10  # Of the documents, in the large corpus.
lines: 2_000_000
near_copies: 100_000
record_bytes: 50_000_000
memory_limit: 1.5GB
repeats: 3  # Of the short cases.
