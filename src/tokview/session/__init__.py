"""One live tokenizer over time: its history, and the one transaction that changes it."""
