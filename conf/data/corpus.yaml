_target_: data.sources.Corpus
source: null  # A corpus folder, a JSON Lines or Parquet file (or a folder of them), or hf://OWNER/NAME. Default: the sample.
text_field: text
subset: null  # The configuration of a Hugging Face data set.
max_records: 200000  # Per file or stream.
