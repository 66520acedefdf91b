"""Whether an edit is safe: how the tokenizer behaves after it, and whether a reload keeps it."""
