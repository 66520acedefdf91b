"""Everything that depends on a release of transformers or on a tokenizer's class."""
