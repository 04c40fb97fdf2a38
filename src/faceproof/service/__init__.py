"""`check` over HTTP, and a page for the officer who reviews its verdicts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
