"""The one door for data: files, frames, datasets and streams become rows."""
