"""Dynamic time warping as a geoclust metric, with its own barycenter."""

import numpy as np

import geoclust as gc
from geoclust.kernels import WIDTH, kernel, lesser, load, store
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
        return (
            least_costs(X.values, X.starts[i], X.stops[i], Y.values, Y.starts[j], Y.stops[j]) ** 0.5
        )

    def lower_bounds(self, X, Y, i, j):
        """Every warping matches the first rows, and the last rows (Kim et al. 2001)."""
        first = ((X.values[X.starts[i]] - Y.values[Y.starts[j]]) ** 2).sum(axis=1)
        last = ((X.values[X.stops[i] - 1] - Y.values[Y.stops[j] - 1]) ** 2).sum(axis=1)
        return np.sqrt(first + last * (X.sizes[i] + Y.sizes[j] > 2))

    def improve_mean(self, X, weights, start):
        """Move each row to the average of the rows matched to it (Petitjean et al. 2011)."""
        X, (centre,) = self.prepare(X), self.prepare([start])
        return average(X.values, X.starts, X.stops, np.asarray(weights, float), centre)


@kernel
def accumulate(a, b):
    """Return the table whose entry [r + c, r] is the least cost of warping a[:r] onto b[:c].

    No entry needs another of its row, so `WIDTH` of them are found at once, with room to spare.
    """
    (m, d), n, width = a.shape, len(b), len(a) + 1 + WIDTH
    ahead, behind, table = (
        np.zeros(a.size + WIDTH),
        np.zeros(b.size + WIDTH),
        np.empty((m + n + 1) * width),
    )
    ahead[: a.size], behind[: b.size] = a.T.ravel(), b[::-1].T.ravel()
    table[: 2 * width], table[0] = np.inf, 0.0
    for s in range(2, m + n + 1):
        first, last = max(1, s - n), min(m + 1, s)
        for r in range(first, last, WIDTH):
            up = (s - 1) * width + r - 1
            least = lesser(load(table, up - width), lesser(load(table, up), load(table, up + 1)))
            gap = load(ahead, r - 1) - load(behind, n - s + r)
            cost = least + gap * gap
            for axis in range(1, d):
                gap = load(ahead, axis * m + r - 1) - load(behind, axis * n + n - s + r)
                cost += gap * gap
            store(table, s * width + r, cost)
        table[s * width + first - 1] = table[s * width + last] = np.inf
    return table.reshape(-1, width)


@kernel
def least_costs(x, starts, stops, y, firsts, lasts):
    costs = np.empty(len(starts))
    for k in range(len(starts)):
        costs[k] = accumulate(x[starts[k] : stops[k]], y[firsts[k] : lasts[k]])[-1, -1 - WIDTH]
    return costs


@kernel
def average(x, starts, stops, weights, centre):
    """Follow each warping from the last pair of rows back to the first."""
    sums, masses = np.zeros_like(centre), np.zeros((len(centre), 1))
    for k, weight in enumerate(weights):
        series = x[starts[k] : stops[k]]
        r, c, table = len(series), len(centre), accumulate(series, centre)
        while r and c:
            for axis in range(x.shape[1]):
                sums[c - 1, axis] += weight * series[r - 1, axis]
            masses[c - 1, 0] += weight
            both, up, left = table[r + c - 2, r - 1], table[r + c - 1, r - 1], table[r + c - 1, r]
            r, c = r - (min(both, up) <= left), c - (both <= up or left < up)
    return sums / masses
