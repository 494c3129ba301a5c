"""Dynamic time warping as a geoclust metric, with its own barycenter."""

import numpy as np

import geoclust as gc
from geoclust.kernels import kernel
from geoclust.metric import require


class DTW(gc.Metric):
    """The root of the least sum of squared differences along a warping of two (m, d) series."""

    kind = gc.Kind.SERIES
    axioms = frozenset({"identity", "symmetry"})  # The triangle inequality does not hold.
    thread_safe = True

    def prepare(self, X):
        X = super().prepare(X)
        require(X.sizes > 0, "is an empty series")
        return X

    def distances(self, X, Y, i, j):
        return np.sqrt([accumulate(X[a], Y[b])[-1, -1] for a, b in zip(i, j, strict=True)])

    def lower_bounds(self, X, Y, i, j):
        """Every warping matches the first rows, and the last rows (Kim et al. 2001)."""
        first = ((X.values[X.starts[i]] - Y.values[Y.starts[j]]) ** 2).sum(axis=1)
        last = ((X.values[X.stops[i] - 1] - Y.values[Y.stops[j] - 1]) ** 2).sum(axis=1)
        return np.sqrt(first + last * (X.sizes[i] + Y.sizes[j] > 2))

    def improve_mean(self, X, weights, start):
        """Move each row to the average of the rows matched to it (Petitjean et al. 2011)."""
        centre = self.prepare([start])[0]
        sums, masses = np.zeros_like(centre), np.zeros((len(centre), 1))
        for series, weight in zip(self.prepare(X), weights, strict=True):
            for row, column in warping(accumulate(series, centre)):
                sums[column] += weight * series[row]
                masses[column] += weight
        return sums / masses


@kernel
def accumulate(a, b):
    """Return the table whose entry [r, c] is the least cost of warping a[:r] onto b[:c]."""
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0.0
    for r in range(len(a)):
        for c in range(len(b)):
            cost = min(table[r, c], table[r, c + 1], table[r + 1, c])
            for axis in range(a.shape[1]):
                cost += (a[r, axis] - b[c, axis]) ** 2
            table[r + 1, c + 1] = cost
    return table


def warping(table):
    """Yield the matched rows, from the last pair back to the first."""
    r, c = table.shape[0] - 1, table.shape[1] - 1
    while r and c:
        yield r - 1, c - 1
        r, c = min((r - 1, c - 1), (r - 1, c), (r, c - 1), key=table.__getitem__)
