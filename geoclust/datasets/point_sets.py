"""The two experiments of Baum et al., "OSPA Barycenters for Clustering Set-Valued Data"."""

import math
from numbers import Integral, Real

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices

_PAIR_MEANS = np.array([[[2.0, 2.0], [4.0, 4.0]], [[4.0, 2.0], [6.0, 0.0]]])


def radar_patterns() -> Floats:
    """Return the (2, 9, 2) targets behind `radar_scans`: a star and an arrow in [−1, 1]²."""
    angles = np.arange(8) * np.pi / 4
    radii = np.tile([0.8, 0.45], 4)
    star = np.vstack(([0, 0], np.column_stack((radii * np.cos(angles), radii * np.sin(angles)))))
    shaft = [(x, 0) for x in (-0.8, -0.4, 0, 0.4, 0.8)]
    head = [(0.8 - back, side * back) for back in (0.3, 0.6) for side in (-1, 1)]
    # The arrow points north-east, between two of the star's long rays.
    turn = np.array([[1, 1], [-1, 1]]) / math.sqrt(2)
    return np.stack((star, np.array(shaft + head) @ turn))


def radar_scans(
    n_scans: int = 10,
    *,
    noise: float = 0.03,
    max_false: int = 2,
    detection: float = 1.0,
    random_state: int | np.random.Generator | None = None,
) -> tuple[list[Floats], Indices]:
    """Return Experiment 1: scans, each an (m, 2) array in no order, and which target each shows.

    Half the scans show each of the `radar_patterns`. Each of its points is seen with probability
    ``detection``, displaced by normal errors of deviation ``noise``. From 0 to ``max_false`` false
    points fall uniformly on the 2 × 2 area.
    """
    _check_arguments(noise, n_scans=n_scans, max_false=max_false)
    if not (isinstance(detection, float | Real) and 0 <= detection <= 1):
        raise InputError(f"detection must be a probability from 0 to 1, not {detection!r}.")
    rng = np.random.default_rng(random_state)
    labels = rng.permutation(np.arange(n_scans) % 2)

    def scan(pattern: Floats) -> Floats:
        seen = pattern[rng.random(len(pattern)) < detection]
        false = rng.uniform(-1, 1, (rng.integers(max_false + 1), 2))
        return rng.permutation(np.vstack((rng.normal(seen, noise), false)))

    return [scan(pattern) for pattern in radar_patterns()[labels]], labels


def swapped_pairs(
    n_pairs: int = 30,
    *,
    noise: float = math.sqrt(0.5),
    random_state: int | np.random.Generator | None = None,
) -> tuple[Floats, Indices]:
    """Return Experiment 2: an (n_pairs, 2, 2) array of pairs of points, and each pair's group.

    With equal probability a pair lies around (2, 2) and (4, 4), or around (4, 2) and (6, 0), with
    normal errors of deviation ``noise``. Its two points come in a random order.
    """
    _check_arguments(noise, n_pairs=n_pairs)
    rng = np.random.default_rng(random_state)
    labels = rng.integers(2, size=n_pairs, dtype=np.intp)
    pairs = rng.normal(_PAIR_MEANS[labels], noise)
    swapped = rng.random(n_pairs) < 0.5
    pairs[swapped] = pairs[swapped, ::-1]
    return pairs, labels


def _check_arguments(noise: float, **counts: object) -> None:
    for name, count in counts.items():
        if not (isinstance(count, Integral) and int(count) >= 0):
            raise InputError(f"{name} must be a whole number of at least 0, not {count!r}.")
    if not (isinstance(noise, float | Real) and 0 <= noise < math.inf):
        raise InputError(f"noise must be a finite deviation of at least 0, not {noise!r}.")
