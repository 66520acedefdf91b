"""A model, loaded or as files: its rows and token ids. The only code that uses torch."""
