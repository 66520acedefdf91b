"""`make releases`: what one release of transformers saves, every other one loads."""
