"""Health checks. Each file in `rules` is one check: its code, explanation, detection and fix."""
