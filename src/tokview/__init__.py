"""Jupyter widgets to inspect, try, edit and safely save Hugging Face tokenizers."""

import lazy_loader

__version__ = "0.2.0"

# The names are in __init__.pyi. Importing them all would load transformers and IPython.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
