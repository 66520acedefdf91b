"""Fits a vocabulary to a corpus: counts it, measures it, and works out what to add or drop."""
