"""Chat templates: running them safely, and renaming tokens inside them."""
