"""A model as its files: configs and tensor headers."""
