"""The stages of the cascade. `semhash_llm.cascade` lists them in order."""
