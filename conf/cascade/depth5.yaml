# Also the judge.
judge:
  model: google/flan-t5-base
  cache: .cache/judge.sqlite
