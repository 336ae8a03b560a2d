_target_: models.teacher.Teacher
name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
pooling: mean
max_tokens: 128
cache: .cache/teacher
device: cpu
