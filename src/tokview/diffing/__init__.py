"""How two tokenizers differ. It serves saving, the history and `diff` alike."""
