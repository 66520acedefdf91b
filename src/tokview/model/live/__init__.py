"""A loaded model. This is the only code that uses torch."""
