_target_: eval.methods.Engine
cascade: ${cascade}
weights: ${weights}
settings:
  cut_fragments: true
