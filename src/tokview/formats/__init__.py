"""One reader for each kind of file, and the export of a tokenizer's folder."""
