defaults:
  - minilm
  - _self_

name: HuggingFaceTB/SmolLM2-135M-Instruct
pooling: last
