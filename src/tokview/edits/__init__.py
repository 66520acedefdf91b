"""One frozen dataclass an edit. Each returns a Plan or refuses, and changes nothing."""
