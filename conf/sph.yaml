defaults:
  - run
  - teacher: minilm
  - trainer: cpu
  - _self_

resume: null  # An earlier run's folder.
epochs: 5

passages:
  _target_: data.passages.Passages
  counts: {train: 40000, dev: 3000, test: 3000}  # At most.
  domains: {train: null, dev: null, test: null}  # Use one file of documents alone, such as docs-wikipedia.
  words: {english: 4000, chinese: 4000, other: 100}  # Rows that start from the teacher's vector, per language.
  batch_size: 256

model:
  _target_: models.sph.SPHModule
  student:
    _target_: semhash_llm.networks.student.Student
    rows: 131072
    width: 96
  hash_head:
    _target_: semhash_llm.networks.student.HashHead
    width: ${..student.width}
    bits: 128
  loss_weights: {kl: 1.0, l2: 1.0, similarity: 10.0, orthogonality: 0.1, balance: 0.1}
  temperature: 0.1
  focus: 3.0
  word_dropout: 0.15
  learning_rate: 0.003
  table_rate: 0.0015
