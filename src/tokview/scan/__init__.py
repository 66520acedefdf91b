"""Scans the rows of a dataset, or a trainer's batches, for faults."""
