"""Find the specimens that look like mirror images of the rest, such as left wings among right."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from geoclust.errors import GeoclustWarning
from geoclust.kernels import Indices
from geoclust.shapes.alignment import consensus, preshapes
from geoclust.shapes.rotation import residuals

_SAMPLE = 200


class MirrorWarning(GeoclustWarning):
    """Some shapes look mirrored. Callers that know their names can use ``indices``."""

    def __init__(self, indices: Sequence[int]) -> None:
        super().__init__(indices)
        self.indices = indices

    def __str__(self) -> str:
        return (
            f"Some shapes look like mirror images of the others ({len(self.indices)} in all): "
            f"{reprlib.repr(self.indices)}. They stay as they are; set reflect=True to flip them."
        )


def mirrored(X: Any) -> Indices:
    """Return the indices of the configurations whose handedness is not the majority's.

    A shape counts if its residual from the consensus is over twice its mirror image's, and over
    three times the usual one.
    """
    centred, sizes = preshapes(X, keep_size=True)
    shapes = centred / np.where(sizes > 0, sizes, 1)[:, None, None]
    mean = consensus(shapes[:: len(shapes) // _SAMPLE + 1], reflect=True, rounds=3)
    hands = np.stack([mean, mean])
    hands[1, :, 0] *= -1
    rows = np.arange(len(shapes))
    own, other = (residuals(shapes, hands, rows, np.full_like(rows, hand)) for hand in (0, 1))
    if np.mean(own > other) > 0.5:
        own, other = other, own
    usual = np.median(np.minimum(own, other))
    return np.flatnonzero(own > np.maximum(2 * other, 3 * usual + 1e-6))


def warn_of_mirrors(X: Any) -> None:
    """Raise a `MirrorWarning` if any configurations look mirrored."""
    if len(indices := mirrored(X)):
        warnings.warn(MirrorWarning(indices.tolist()), stacklevel=3)
