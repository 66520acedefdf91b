"""A model's embedding rows and token ids. The only code that uses torch."""
