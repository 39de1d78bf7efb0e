"""The models that read text: the embedder, the essentials model and the LLM."""
