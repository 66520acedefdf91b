"""Runs the loaded model on text: its losses, its replies, its quality, and training new rows."""
