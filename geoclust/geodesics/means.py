"""The steps of a Fréchet mean on a manifold. The loop that takes them is the Metric contract's."""

import functools

import numpy as np

from geoclust.geodesics import newton
from geoclust.geodesics.manifold import Encoded, Manifold
from geoclust.geodesics.status import Unsolved
from geoclust.kernels import Floats, run_chunks


def rough_mean(manifold: Manifold, X: Encoded, weights: Floats) -> Floats | None:
    """Return an average of coordinates, or None where that may be far from every good mean."""
    atlas = manifold.shortest
    if not all(factor.convex for factor in atlas.factors):
        return None
    parts = zip(atlas.factors, X.charted, strict=True)
    return atlas.decode_one(factor.average(x, weights) for factor, x in parts)


def summarize(manifold: Manifold, X: Encoded, weights: Floats, centre: Floats) -> Floats:
    """Return the cost at ``centre``, the total weight, and each factor's `newton.add_up`."""
    gradients, grain = manifold.gradients_at(centre), manifold.grain
    curvatures = [factor.curvature for factor in manifold.shortest.factors]
    parts: dict[int, Floats] = {}

    def work(first: int, last: int) -> None:
        # Sums over fixed runs of points do not depend on how the threads share them.
        for start in range(first * grain, last * grain, grain):
            rows = slice(start, start + grain)
            try:
                squares, logs = gradients(X[rows])
            except Unsolved as failure:
                failure.item += start
                raise
            w = weights[rows]
            sums = (newton.add_up(u, w, k) for u, k in zip(logs, curvatures, strict=True))
            parts[start] = np.concatenate(([w @ squares, w.sum()], *sums))

    run_chunks(work, -(-len(weights) // grain))
    return functools.reduce(np.add, (parts[start] for start in sorted(parts)))


def step(manifold: Manifold, summary: Floats, centre: Floats, size: float) -> Floats:
    """Return the centre after a fraction of Newton's step, or as much as stays in the domain."""
    atlas, moves, rest = manifold.shortest, [], summary[2:]
    for factor, _, (x,) in atlas.each(centre):
        length = newton.summary_size(x.shape, factor.curvature)
        moves.append((factor, x, newton.step(rest[:length], summary[1], x.shape)))
        rest = rest[length:]
    for _halving in range(40):
        try:
            return atlas.decode_one(factor.exp(x, size * u) for factor, x, u in moves)
        except Unsolved:
            size /= 2
    return centre
