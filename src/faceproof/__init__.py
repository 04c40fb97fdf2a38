"""Detect morphed document photos and faces printed on T-shirts and other surfaces."""

import lazy_loader

__version__ = "0.1.0"

# The names are in __init__.pyi. Each loads on first use, so this import starts no model runtime.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
