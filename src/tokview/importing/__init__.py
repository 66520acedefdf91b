"""Token lists in files: reading them, and planning the edit that adds them."""
