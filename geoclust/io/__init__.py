"""Users' files in, results out.

``dispatch`` leads a file through ``tables`` and ``points``, ``landmarks`` or ``formats``, and
``reading`` joins files into a `Dataset`. ``jobs`` runs an estimator on that, and ``output`` writes.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
