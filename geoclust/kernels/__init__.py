"""Compiled code: the cache, the decorators, formulas as kernels, and batching over threads."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
