"""The LLM judge, which gets the pairs that MGFN is least sure of. It is off unless the user names a model."""
