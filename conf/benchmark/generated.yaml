_target_: eval.benchmark.Benchmark
file: null  # NAME.jsonl[.zst], with NAME.truth.jsonl[.zst] beside it. Default: generate one from `data`.
split: test
families: 2000  # At most.
seed: 0
