"""Generalised Procrustes alignment, in a frame that the data fix."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.kernels import Floats
from geoclust.metric.kinds import Shapes
from geoclust.shapes.centring import preshapes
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
