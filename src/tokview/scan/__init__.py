"""Training data: reading its rows, and scanning them for faults."""
