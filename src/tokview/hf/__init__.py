"""The only code that knows transformers, tokenizers and torch, and how their versions differ."""
