"""The shortest path through a rugged metric: routes on a lattice, each shortened to a geodesic.

The lattice lies in a plane through the two points, along their chord, so it moves and stretches
with the coordinates. It is doubled until no path that leaves it could be the shortest.
"""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from geoclust.geodesics.charts import both_ways
from geoclust.geodesics.solver.flow import Flow
from geoclust.geodesics.solver.piecewise import Curve, polygon, shortened
from geoclust.geodesics.status import STUCK, Unsolved
from geoclust.kernels import Floats, Indices

_HALF = 16
_SIDE = 2 * _HALF + 1
_MOVES = np.array([(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)])
# A route on the lattice can be this much longer than the geodesic that it stands for.
_SLACK = 1.1
_MOST_ROUTES, _MOST_STUCK, _MOST_DOUBLINGS, _FINE_SAMPLES = 6, 2, 8, 24
_ROUGH_TOL = 1e-4
_TIMES = np.linspace(0, 1, 513)


@np.errstate(all="ignore")
def shortest_path(flow: Flow, a: Floats, b: Floats, tol: float) -> Curve:
    """Return the shortest geodesic found, going both ways round each angle."""
    ends = map(both_ways, a, b, flow.chart.periods)
    curves: list[Curve] = []
    for end in np.array([*itertools.product(*ends)]):
        for normal in _normals(flow, a, end - a):
            _search_plane(flow, a, end, normal, curves)
    least = min((curve.length for curve in curves), default=math.nan)
    close = (c for c in curves if c.departure is not None and c.length < least * (1 + 1e-3))
    finished = [shortened(flow, curve, tol) for curve in close]
    geodesics = [curve for curve in finished if curve.departure is not None]
    best = min(geodesics, key=lambda curve: curve.length, default=None)
    stuck = (c.length * (1 + c.errors.sum()) for c in curves + finished if c.departure is None)
    if best is None or min(stuck, default=math.inf) < best.length * (1 - tol):
        raise Unsolved(0, STUCK)
    return best


def _normals(flow: Flow, a: Floats, chord: Floats) -> Floats:
    """Return directions across a chord and as long as it, by the average metric along it."""
    frames = flow.frames(a + np.linspace(0, 1, 17)[:, None] * chord)
    frames = frames[np.isfinite(frames).all(axis=(1, 2))]
    frames /= np.linalg.norm(frames @ chord, axis=1)[:, None, None]
    frame = np.linalg.qr(frames.reshape(-1, flow.d), "r")
    along = frame @ chord
    across = np.linalg.qr(along[:, None], "complete").Q[:, 1:].T
    if len(across) == 2:
        across = np.vstack((across, [[1, 1], [1, -1]] @ across / math.sqrt(2)))
    return np.asarray(np.linalg.solve(frame, np.linalg.norm(along) * across.T).T)


def _search_plane(flow: Flow, a: Floats, b: Floats, normal: Floats, curves: list[Curve]) -> None:
    """Add to ``curves`` what the promising routes in one plane slide down to."""
    for doubling in range(_MOST_DOUBLINGS):
        lattice = _Lattice(flow, a, b, normal, 2**doubling)
        for corners in lattice.routes(curves):
            curve = shortened(flow, polygon(flow, corners), _ROUGH_TOL)
            if math.isfinite(curve.length) and not any(_same(flow, curve, c) for c in curves):
                curves.append(curve)
            if sum(curve.departure is None for curve in curves) > _MOST_STUCK:
                return
        if lattice.through_edge >= min((curve.length for curve in curves), default=math.inf):
            return


def _same(flow: Flow, new: Curve, old: Curve) -> bool:
    """Return whether a curve only repeats a geodesic."""
    if old.departure is None:
        return False
    ours, theirs = (curve.at(np.linspace(0, 1, 64)) for curve in (new, old))
    apart = np.linalg.norm(flow.frames(ours) @ (theirs - ours)[..., None], axis=1).max()
    return bool(apart < 1e-3 * old.length)


class _Lattice:
    """The lengths of the shortest routes from both ends to each node."""

    def __init__(self, flow: Flow, a: Floats, b: Floats, normal: Floats, reach: int) -> None:
        self.flow, self.ends = flow, (a, b)
        self.axes = np.array([b - a, normal]) * reach / _HALF
        halves = np.moveaxis(np.mgrid[: 2 * _SIDE - 1, : 2 * _SIDE - 1], 0, -1) / 2
        points = self.position(halves)
        self.frames = flow.frames(points)
        apart = max(_HALF // (2 * reach), 1)
        sources = _HALF + _SIDE * (_HALF + np.array([-apart, apart]))
        roads = sparse.csr_array((self._lengths(points), _edges()[:2]), shape=(_SIDE**2,) * 2)
        found = csgraph.dijkstra(roads, False, sources, return_predecessors=True)
        self.lengths, self.before = found[0].reshape(2, _SIDE, _SIDE), found[1]
        self.through = self.lengths.sum(axis=0)
        self.through_edge = min(self.through[[0, -1]].min(), self.through[:, [0, -1]].min())

    def position(self, places: Floats) -> Floats:
        return np.asarray(sum(self.ends) / 2 + (places - _HALF) @ self.axes)

    def routes(self, curves: list[Curve]) -> Iterator[Floats]:
        """Yield the corners of routes that could beat the ``curves``, which the caller adds to."""
        wells = [((int(well[0]), int(well[1])), well) for well in self._extremes(1)]
        vias = [*self._valleys(), *wells]
        taken = 0
        for place, well in sorted(vias, key=lambda via: self.through[via[0]]):
            least = min([self.through.min(), *(curve.length for curve in curves)])
            if taken == _MOST_ROUTES or not self.through[place] < _SLACK * least:
                break
            via = np.array(place, float) if well is None else well
            if well is not None or not any(self._passes(curve, via) for curve in curves):
                taken += 1
                yield self._corners(place, via)
        for top in map(self.position, self._extremes(-1) if curves else ()):
            points = min(curves, key=lambda curve: curve.length).at(_TIMES)
            cells = self._cells(points - top)
            if (cells[1:-1] < 2).any():
                # The hill is too small for the lattice to tell which side is shorter.
                nearest = 1 + int(cells[1:-1].argmin())
                points[nearest] = 2 * top - points[nearest]
                kept = (cells > 3) & (np.arange(len(points)) % 32 == 0)
                kept[[0, nearest, -1]] = True
                yield points[kept]

    def _lengths(self, points: Floats) -> Floats:
        """Return each edge's length: by Simpson's rule, or from more samples near a feature."""
        flow, (_, _, samples, moves) = self.flow, _edges()
        steps = _MOVES @ self.axes
        speeds = np.linalg.norm(self.frames.reshape(-1, flow.d, flow.d) @ steps.T, axis=1)
        lengths = np.array([1, 4, 1]) / 6 @ speeds[samples, moves]
        moved = (flow.movements(points, points + axis / 2) > 1 for axis in self.axes)
        rugged = ndimage.maximum_filter(np.logical_or(*moved), 3).ravel()[samples[1]]
        starts, steps = points.reshape(-1, flow.d)[samples[0, rugged]], steps[moves[rugged]]
        times = (np.arange(_FINE_SAMPLES)[:, None, None] + 0.5) / _FINE_SAMPLES
        velocities = np.einsum("teij,ej->tei", flow.frames(starts + times * steps), steps)
        lengths[rugged] = np.linalg.norm(velocities, axis=2).mean(axis=0)
        return np.asarray(np.nan_to_num(lengths, nan=np.inf, posinf=np.inf))

    def _valleys(self) -> Iterator[tuple[tuple[int, int], None]]:
        """Yield the nodes at which locally shortest routes cross three fronts between the ends."""
        for share in (0.5, 0.25, 0.75):
            beyond = self.lengths[0] > share * self.through
            front = beyond & ~ndimage.minimum_filter(beyond, 3)
            costs = np.where(front, self.through, np.inf)
            i, j = (front & (costs == ndimage.minimum_filter(costs, 7))).nonzero()
            # Where the metric is constant, many routes are exactly as long.
            for k in np.unique(costs[i, j].astype(np.float32), return_index=True)[1]:
                yield (i[k], j[k]), None

    def _extremes(self, sign: int) -> Iterator[Floats]:
        """Yield the places of the wells, or for −1 the hilltops, that are near a short route."""
        volumes = np.log(np.einsum("...ii->...i", self.frames)).sum(axis=2)
        volumes = np.nan_to_num(sign * volumes, nan=np.inf)
        ring = np.arange(9).reshape(3, 3) != 4
        for half in np.argwhere(volumes < ndimage.minimum_filter(volumes, footprint=ring) - 1e-13):
            i, j = half // 2
            near = self.through[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].min()
            if near < _SLACK * self.through.min():
                place = half / 2
                for size in (0.125, 0.03, 0.008):
                    around = place + size * np.mgrid[-4:5, -4:5].reshape(2, -1).T
                    around = around.clip(0, _SIDE - 1)
                    values = sign * np.linalg.det(self.flow.frames(self.position(around)))
                    place = around[values.argmin()]
                yield place

    def _passes(self, curve: Curve, place: Floats) -> bool:
        """Return whether a curve comes within a cell and a half of a place."""
        return bool(self._cells(curve.at(_TIMES) - self.position(place)).min() < 1.5)

    def _cells(self, offsets: Floats) -> Floats:
        frame = self.flow.frames(self.ends[0])
        cell = np.linalg.norm(frame @ self.axes[0])
        return np.asarray(np.linalg.norm(offsets @ frame.T, axis=1) / cell)

    def _corners(self, place: tuple[int, int], via: Floats) -> Floats:
        legs = []
        for before in self.before:
            legs.append([node := _SIDE * place[0] + place[1]])
            while (node := before[node]) >= 0:
                legs[-1].append(node)
        places = np.column_stack(np.divmod(legs[0][::-1] + legs[1][1:], _SIDE)).astype(float)
        places[len(legs[0]) - 1] = via
        turns = np.diff(places, 2, axis=0).any(axis=1)
        return np.vstack((self.ends[0], self.position(places[1:-1][turns]), self.ends[1]))


@functools.cache
def _edges() -> tuple[Indices, Indices, Indices, Indices]:
    """Return each edge's two nodes, its ends and middle among the half steps, and its move."""
    starts = np.repeat(np.mgrid[:_SIDE, :_SIDE].reshape(2, -1).T, len(_MOVES), axis=0)
    moves = np.tile(np.arange(len(_MOVES)), _SIDE**2)
    ends = starts + _MOVES[moves]
    inside = ((ends >= 0) & (ends < _SIDE)).all(axis=1)
    starts, ends = starts[inside], ends[inside]
    samples = np.array([2 * starts, starts + ends, 2 * ends]) @ [2 * _SIDE - 1, 1]
    return starts @ [_SIDE, 1], ends @ [_SIDE, 1], samples, moves[inside]
