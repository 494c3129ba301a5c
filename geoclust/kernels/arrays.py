"""The two array types that kernels exchange. Both are C-contiguous."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
