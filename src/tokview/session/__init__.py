"""One live tokenizer over time: its lock, revision, history and subscribers."""
