"""Loads and exports a Hugging Face folder."""
