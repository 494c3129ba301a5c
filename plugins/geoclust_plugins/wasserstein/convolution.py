"""The debiased Sinkhorn barycenter of histograms on a full grid, for p = 2.

See Janati, Cuturi and Gramfort (2020), "Debiased Sinkhorn barycenters". The Gaussian kernel is a
product over the axes, so a step is a few small matrix products. Each histogram is first moved by
whole bins to a common centre, which is the slowest part of the iteration otherwise.
"""

import math
from typing import NamedTuple

import numpy as np

from geoclust.kernels import Floats, Indices, heed_abandonment, kernel
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# The kernel is exp(−d² / ε). In bins, ε is the greater of these shares of the histograms' deviation
# and of their variance: a finer one converges slowly, and a coarser one to a worse result.
_OF_DEVIATION, _OF_VARIANCE = 0.3, 0.02
_PLAIN_STEPS, _CHECKED_EVERY, _MAX_STEPS = 4, 5, 400
_SETTLED = 0.004
_FLOOR = 1e-100
# Bins below this share of the fullest are left empty.
_FAINT = 1e-4
# The result errs by about 0.01 bins², which is negligible if the shapes differ by this much.
_DISTINCT = 0.5
_MOST_NUMBERS = 1 << 25


class Blurred(NamedTuple):
    """A barycenter, and about its cost if exact steps could gain only a thousandth of that."""

    measure: Measures
    cost: float | None


class Grid(NamedTuple):
    """Evenly spaced positions along each axis, of which the bins are all combinations."""

    origin: Floats
    spacing: Floats
    shape: Indices

    @classmethod
    def of(cls, bins: Floats) -> "Grid | None":
        """Return the grid that some bins fill, in any order, if they do."""
        axes = [np.unique(positions) for positions in bins.T]
        shape = np.array(list(map(len, axes)))
        if len(axes) < 2 or shape.min() < 2 or math.prod(shape.tolist()) != len(bins):
            return None
        even = all(np.ptp(np.diff(axis)) <= 1e-6 * (axis[1] - axis[0]) for axis in axes)
        if not even or len(np.unique(bins, axis=0)) < len(bins):
            return None
        return cls(bins.min(axis=0), np.ptp(bins, axis=0) / (shape - 1), shape)

    def barycenter(self, X: Measures, shares: Floats) -> Blurred | None:
        """Return nearly the barycenter, unless the iteration fails or would not fit in memory."""
        atoms, owners = X.values[X.rows()], np.repeat(np.arange(len(X)), X.sizes)
        cells, masses = np.rint((atoms[:, :-1] - self.origin) / self.spacing), atoms[:, -1]
        means = np.add.reduceat(cells * masses[:, None], X.sizes.cumsum() - X.sizes)
        widths = self.spacing / self.spacing.max()
        variance = shares[owners] * masses @ (((cells - means[owners]) * widths) ** 2).sum(axis=1)
        cells = (cells - np.rint(means)[owners]).astype(np.intp)
        corner = cells.min(axis=0)
        box, shift = cells.max(axis=0) + 1 - corner, shares @ np.rint(means) + corner
        if len(X) * math.prod(box.tolist()) > _MOST_NUMBERS:
            return None
        images = np.zeros((len(X), *box))
        images[owners, *(cells - corner).T] = masses
        sources = [s + np.arange(n) for s, n in zip(shift, box, strict=True)]
        targets = [
            np.arange(max(math.floor(x[0]), 0), min(math.ceil(x[-1]) + 1, n))
            for x, n in zip(sources, self.shape, strict=True)
        ]
        scales = widths**2 / max(_OF_DEVIATION * variance**0.5, _OF_VARIANCE * variance, 1)
        kernels = list(map(_kernel, sources, targets, scales))
        with np.errstate(all="ignore"):
            centre, scalings = _iterate(
                images, shares, kernels, list(map(_kernel, targets, targets, scales))
            )
            if centre is None:
                return None
            spread = widths**2 @ _spreads(scalings, shares, centre, kernels, sources)
        cost = spread + shares @ (((means - shares @ means) * widths) ** 2).sum(axis=1)
        kept = (centre > _FAINT * centre.max()).nonzero()
        places = np.column_stack([axis[k] for axis, k in zip(targets, kept, strict=True)])
        measure = one_measure(self.origin + self.spacing * places, centre[kept])
        return Blurred(
            measure, float(cost * self.spacing.max() ** 2) if spread >= _DISTINCT else None
        )


def _kernel(sources: Floats, targets: Floats, scale: float) -> Floats:
    return np.asarray(np.maximum(np.exp(-scale * np.subtract.outer(sources, targets) ** 2), _FLOOR))


def _blur(images: Floats, kernels: list[Floats]) -> Floats:
    """Apply a matrix along each of the last axes."""
    shape = list(images.shape)
    for axis, matrix in enumerate(kernels[:-1], images.ndim - len(kernels)):
        images = matrix.T @ images.reshape(math.prod(shape[:axis]), len(matrix), -1)
        shape[axis] = matrix.shape[1]
    return np.asarray(images.reshape(-1, shape[-1]) @ kernels[-1]).reshape(*shape[:-1], -1)


def _iterate(
    images: Floats, shares: Floats, kernels: list[Floats], within: list[Floats]
) -> tuple[Floats | None, Floats]:
    """Return the barycenter if it settles, and the scalings of the images."""
    back = [np.ascontiguousarray(matrix.T) for matrix in kernels]
    debiasing = before = np.ones(list(map(len, within)))
    v = np.ones((len(images), *debiasing.shape))
    u = images / _blur(v, back)
    for step in range(_MAX_STEPS):
        heed_abandonment()
        arriving = _blur(u, kernels)
        centre = debiasing * _geometric_mean(_flat(arriving), shares).reshape(debiasing.shape)
        if step % _CHECKED_EVERY == 0:
            if not (change := abs(centre / centre.sum() - before).sum()) > _SETTLED:
                return (centre if change <= _SETTLED else None), u
            before = centre / centre.sum()
        for _ in range(2):
            debiasing = np.sqrt(debiasing * centre / _blur(debiasing, within)) + _FLOOR
        _rescale(_flat(v), centre.reshape(1, -1), _flat(arriving), step, _FLOOR)
        _rescale(_flat(u), _flat(images), _flat(_blur(v, back)), step, 0.0)
    return None, u


def _flat(images: Floats) -> Floats:
    return images.reshape(len(images), -1)


@kernel
def _geometric_mean(rows: Floats, shares: Floats) -> Floats:
    """Rows of equal share are multiplied while that is safe, which saves most logarithms."""
    logs, products = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
    for k in range(len(rows)):
        row, unsafe = rows[k], k == len(rows) - 1 or shares[k + 1] != shares[k]
        for at in range(len(row)):
            products[at] *= row[at]
            unsafe |= (products[at] < 1e-60) | (products[at] > 1e60)
        for at in range(len(row) * unsafe):
            logs[at], products[at] = logs[at] + shares[k] * math.log(products[at]), 1.0
    return np.exp(logs)


@kernel
def _rescale(scalings: Floats, wanted: Floats, found: Floats, step: int, floor: float) -> None:
    """Go half as far again as to wanted / found, which triples the speed (Thibault et al. 2021)."""
    for k in range(len(scalings)):
        old, target, got = scalings[k], wanted[k % len(wanted)], found[k]
        for at in range(len(old)):
            new = target[at] / got[at]
            ratio = new / old[at] if step >= _PLAIN_STEPS else 1.0
            old[at] = new * math.sqrt(ratio if ratio < 4 else 4.0) + floor


def _spreads(
    scalings: Floats, shares: Floats, centre: Floats, kernels: list[Floats], sources: list[Floats]
) -> Floats:
    """Return, for each axis, the variance among the images' maps that translation leaves."""
    arriving, masses, spreads = _blur(scalings, kernels), (centre / centre.sum()).ravel(), []
    for axis, positions in enumerate(sources):
        weighted = [k * positions[:, None] if a == axis else k for a, k in enumerate(kernels)]
        maps = (_blur(scalings, weighted) / arriving).reshape(len(shares), -1)
        maps -= shares @ maps
        spreads.append(shares @ (maps - (maps @ masses)[:, None]) ** 2 @ masses)
    return np.array(spreads)
