"""Plain data, errors and limits. Nothing here imports a Hugging Face library."""
