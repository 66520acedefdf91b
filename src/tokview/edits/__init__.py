"""One frozen dataclass an edit. Each turns a State into the next, or refuses."""
