"""Users' files in, results out.

``reading`` leads a file through ``text``, ``tables`` and then ``points`` or ``landmarks`` to a
`Dataset`. ``jobs`` runs an estimator on that, and ``output`` writes the result.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
