"""Figures. Each function draws on an `ax`, and none changes a matplotlib setting."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
