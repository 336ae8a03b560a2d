# @package _global_
method:
  _target_: eval.baselines.TransformerCosine
  threshold: 0.95
  teacher:
    _target_: models.teacher.Teacher
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
grid:  # For eval/tune.py. Thresholds: from, to, how many.
  thresholds: [0.7, 1, 121]
  variants: [{}]
