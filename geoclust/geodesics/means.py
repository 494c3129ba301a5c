"""The steps of a Fréchet mean on a manifold. The loop that takes them is the Metric contract's."""

import functools
from collections.abc import Callable

import numpy as np

from geoclust.geodesics import newton
from geoclust.geodesics.manifold import Encoded, Gradients, Manifold
from geoclust.geodesics.sparse import SparseRoots
from geoclust.geodesics.status import Unsolved
from geoclust.kernels import Floats, run_chunks


def rough_mean(manifold: Manifold, X: Encoded | SparseRoots, weights: Floats) -> Floats | None:
    """Return an average of coordinates, or None where that may be far from every good mean."""
    atlas = manifold.shortest
    if isinstance(X, SparseRoots):
        return X.rough_mean(weights)
    if not all(factor.convex for factor in atlas.factors):
        return None
    parts = zip(atlas.factors, X.charted, strict=True)
    return atlas.decode_one(factor.average(x, weights) for factor, x in parts)


def summarize(
    manifold: Manifold, X: Encoded | SparseRoots, weights: Floats, centre: Floats
) -> Floats:
    """Return the cost, the total weight, each factor's `newton.add_up`, and its `least_hessian`."""
    if isinstance(X, SparseRoots):
        return X.summary(weights, centre)
    factors = manifold.shortest.factors

    def add_up(rows: slice, squares: Floats, logs: list[Floats]) -> Floats:
        w = weights[rows]
        parts = list(zip(factors, logs, strict=True))
        sums = (newton.add_up(u, w, factor.curvature) for factor, u in parts)
        bounds = (newton.least_hessian(u, w, factor.focus) for factor, u in parts if factor.focus)
        return np.concatenate(([w @ squares, w.sum()], *sums, *bounds))

    return functools.reduce(np.add, _in_runs(manifold.gradients_at(centre, X, weights), X, add_up))


def is_convex(manifold: Manifold, summary: Floats) -> bool:
    """Return whether the cost is known to be convex where a summary was taken."""
    atlas = manifold.shortest
    parts = list(zip(atlas.factors, atlas.columns, strict=True))
    bounds = summary[len(summary) - sum(c.shape[1] for factor, c in parts if factor.focus) :]
    known = all(factor.convex or factor.focus for factor in atlas.factors)
    return manifold.curves is atlas and known and bool((bounds > 0).all())


def to_tangent(manifold: Manifold, base: Floats, X: Encoded) -> Floats:
    """Return the logarithms of shortest paths from ``base``, in an orthonormal frame."""

    def flatten(_: slice, squares: Floats, logs: list[Floats]) -> Floats:
        return np.hstack([u.reshape(len(squares), -1) for u in logs])

    return np.vstack(_in_runs(manifold.logs_at(base, X, None), X, flatten))


def from_tangent(manifold: Manifold, base: Floats, vectors: Floats) -> Floats:
    """Undo `to_tangent`."""
    batches, count = [], len(vectors)
    for factor, _, (x,) in manifold.shortest.each(base):
        u, vectors = vectors[:, : x.size].reshape(count, *x.shape), vectors[:, x.size :]
        ends = factor.step(np.tile(x, count), np.hstack(list(u)))
        batches.append(ends.reshape(len(x), count, -1).swapaxes(0, 1))
    return manifold.shortest.decode(batches)


def _in_runs(
    gradients: Gradients, X: Encoded, function: Callable[[slice, Floats, list[Floats]], Floats]
) -> list[Floats]:
    """Return a function of fixed runs of points, so that threads change no sum's rounding."""
    parts, grain = {}, gradients.grain

    def work(first: int, last: int) -> None:
        for start in range(first * grain, last * grain, grain):
            rows = slice(start, start + grain)
            try:
                parts[start] = function(rows, *gradients.of(X[rows]))
            except Unsolved as failure:
                failure.item += start
                raise

    run_chunks(work, -(-len(X.theta) // grain))
    return [parts[start] for start in sorted(parts)]


def step(manifold: Manifold, summary: Floats, centre: Floats, size: float) -> Floats:
    """Return the centre after a fraction of Newton's step, or as much as stays in the domain."""
    atlas, moves, rest = manifold.shortest, [], summary[2:]
    for factor, _, (x,) in atlas.each(centre):
        length = newton.summary_size(x.shape, factor.curvature)
        moves.append((factor, x, newton.step(rest[:length], summary[1], x.shape)))
        rest = rest[length:]
    for _halving in range(40):
        try:
            return atlas.decode_one(factor.step(x, size * u) for factor, x, u in moves)
        except Unsolved:
            size /= 2
    return centre
