"""Reads, writes and calls Rust-backed, pure-Python and bare tokenizers."""
