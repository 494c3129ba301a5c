"""Generalised Procrustes alignment: centre, scale and rotate shapes into a frame that they fix."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.kernels import Floats, kernel
from geoclust.metric import as_stack, require
from geoclust.metric.kinds import Shapes
from geoclust.shapes.rotation import rotate_onto

_MAX_ROUNDS = 200
_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Alignment:
    """Aligned shapes, and the frame into which `transform` brings new ones."""

    shapes: Floats
    """The (n, landmarks, d) aligned configurations."""
    sizes: Floats
    """Their (n,) centroid sizes, in the input's units."""
    reference: Floats
    """The (landmarks, d) consensus. Its principal axes are the coordinate axes, longest first."""
    keep_size: bool
    reflect: bool
    seen: Seen | None = None
    """The names of the axes and landmarks, if the configurations had any."""

    def transform(self, X: Any) -> Floats:
        """Return configurations aligned to the reference, exactly as `shapes` were."""
        X = Shapes().unlabel(X, copy.deepcopy(self.seen or {}))
        centred, _ = preshapes(X, keep_size=self.keep_size)
        return rotate_onto(centred, self.reference, reflect=self.reflect)


def align(X: Any, *, keep_size: bool = False, reflect: bool = False) -> Alignment:
    """Centre, scale and rotate (n, landmarks, d) configurations to minimise Σ‖Xᵢ Rᵢ − mean‖².

    Each is scaled to unit centroid size unless ``keep_size``, and none is mirrored unless
    ``reflect``. The result does not depend on how each one was placed. See Gower (1975).
    """
    check_switches(keep_size=keep_size, reflect=reflect)
    centred, sizes = preshapes(Shapes().unlabel(X, seen := Seen()), keep_size=keep_size)
    if not len(centred):
        raise InputError("There are no shapes; at least one is needed.")
    mean = consensus(centred, reflect=reflect)
    reference = mean @ _principal_axes(mean)
    shapes = rotate_onto(centred, reference, reflect=reflect)
    return Alignment(shapes, sizes, reference, keep_size, reflect, seen)


def check_switches(**switches: object) -> None:
    """Raise unless each is True or False; the text "no" would otherwise mean yes."""
    for name, value in switches.items():
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")


def preshapes(X: Any, *, keep_size: bool = False) -> tuple[Floats, Floats]:
    """Return the (n, landmarks, d) configurations centred and of unit size, and their (n,) sizes.

    The centroid size is √Σ‖xₗ − x̄‖². With ``keep_size`` the configurations are only centred.
    """
    stack = as_stack(Shapes().unlabel(X, {}), 2)
    if len(stack) and stack.shape[1] < 2:
        raise InputError("A shape needs at least 2 landmarks, as a (landmarks, d) array.")
    centred, sizes = _centre(stack, bool(keep_size))
    if not keep_size:
        require(sizes > 0, "has all its landmarks in one place, so it has no shape")
    return centred, sizes


@kernel
def _centre(X: Floats, keep_size: bool) -> tuple[Floats, Floats]:
    count, landmarks, d = X.shape
    centred, sizes = np.empty(X.shape), np.empty(count)
    for i in range(count):
        # Offsets from the first landmark keep their digits far from the origin, and in units of
        # the largest one their squares stay in range.
        unit = 1e-300
        for axis in range(d):
            centroid = 0.0
            for k in range(landmarks):
                centroid += X[i, k, axis] - X[i, 0, axis]
            centroid /= landmarks
            for k in range(landmarks):
                centred[i, k, axis] = X[i, k, axis] - X[i, 0, axis] - centroid
                unit = max(unit, abs(centred[i, k, axis]))
        total, inverse = 0.0, 1 / unit
        for axis in range(d):
            for k in range(landmarks):
                total += (centred[i, k, axis] * inverse) ** 2
        sizes[i] = unit * math.sqrt(total)
        factor = 1.0 if keep_size else 1 / sizes[i]
        for axis in range(d):
            for k in range(landmarks):
                centred[i, k, axis] *= factor
    return centred, sizes


def consensus(X: Floats, *, reflect: bool, rounds: int = _MAX_ROUNDS) -> Floats:
    """Return the average of centred configurations, each rotated onto that average."""
    mean = X[np.argmax(X.any(axis=(1, 2)))]
    for _ in range(rounds):
        previous, mean = mean, rotate_onto(X, mean, reflect=reflect).mean(axis=0)
        if np.abs(mean - previous).max() <= _TOLERANCE * np.abs(mean).max():
            break
    return np.asarray(mean)


def _principal_axes(shape: Floats) -> Floats:
    """Return the rotation whose columns are the principal axes of a centred shape."""
    moments, axes = np.linalg.eigh(shape.T @ shape)
    if (np.diff(moments) < 1e-7 * moments[-1]).any():
        # A square has no axes of its own, so the order of its landmarks decides.
        weights = 1 / np.arange(1, len(shape) + 1)
        _, axes = np.linalg.eigh(shape.T * weights @ shape)
    axes = axes[:, ::-1]
    # Each axis points away from the first landmark that lies well out along it.
    along = shape @ axes
    first = np.argmax(np.abs(along) >= 0.6 * np.abs(along).max(axis=0), axis=0)
    axes = axes * np.where(along[first, np.arange(len(first))] > 0, -1, 1)
    axes[:, -1] *= np.sign(np.linalg.det(axes))
    return np.asarray(axes)
