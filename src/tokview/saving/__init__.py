"""Stage, verify, commit."""
