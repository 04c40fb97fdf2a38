"""Synthetic data sets, each with a manifest, a contact sheet and a data card."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
