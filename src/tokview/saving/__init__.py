"""Saving: files are staged, verified by loading them, and only then moved into the folder."""
