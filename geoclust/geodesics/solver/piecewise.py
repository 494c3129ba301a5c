"""Shorten a curve made of polynomial pieces, which are halved wherever the metric calls for it.

This is Newton's method on the energy Σ ∫ g(x′, x′), with spectral elements. It only ever descends,
so it ends at a local minimum of length, and it resolves features far narrower than the curve.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy import linalg

from geoclust.geodesics.solver import spectral
from geoclust.geodesics.solver.features import SEEN
from geoclust.geodesics.solver.flow import Flow
from geoclust.kernels import Floats

_LEVEL = 1
_COUNT = int(spectral.COUNTS[_LEVEL])
_TABLES = spectral.tables(_LEVEL)[:, spectral.COUNTS[0] :, :_COUNT]
_DERIVATIVE = _TABLES[spectral.DERIVATIVE].T
_NODES, _WEIGHTS = _TABLES[spectral.VECTORS, [spectral.NODES, spectral.WEIGHTS]]
_TO_MODES = np.linalg.inv(legendre.legvander(2 * _NODES - 1, _COUNT - 1))
_HALVES = legendre.legvander([_NODES - 1, _NODES], _COUNT - 1) @ _TO_MODES

# A curve may take so many steps times pieces, so that a hopeless one fails soon.
_MOST_PIECES, _PATIENCE = 2000, 12_000
# No piece below this share of the curve is halved only to look for a feature.
_NARROWEST = 1e-5


class Curve(NamedTuple):
    """A curve whose pieces have been measured."""

    points: Floats
    """The (pieces, nodes, d) positions. A piece's last is the next one's first."""
    sizes: Floats
    """Each piece's root mean square speed, which is at least its length."""
    errors: Floats
    """What each piece may add to the relative error of the length."""
    departure: Floats | None = None
    """Once the curve is a geodesic, its first velocity in the orthonormal frame."""

    @property
    def length(self) -> float:
        return float(self.sizes.sum())

    def at(self, times: Floats) -> Floats:
        """Return the points at these shares of the length."""
        ends = np.cumsum(self.sizes) / self.length
        pieces = ends[:-1].searchsorted(times)
        within = 1 - (ends[pieces] - times) * self.length / self.sizes[pieces]
        weights = legendre.legvander(2 * within - 1, _COUNT - 1) @ _TO_MODES
        return np.asarray(np.einsum("tn,tnk->tk", weights, self.points[pieces]))


class _Newton(NamedTuple):
    step: Floats
    gain: float
    """The share of the length that the step promises."""
    momentum: Floats
    """g x′ at the start, after the step."""
    escapes: list[Floats]
    """At a saddle, such as the straight line over a hill, the way down."""


def polygon(flow: Flow, corners: Floats) -> Curve:
    """Return the curve of straight lines through some corners."""
    starts, steps = corners[:-1, None], np.diff(corners, axis=0)[:, None]
    return _measured(flow, starts + _NODES[:, None] * steps)


def shortened(flow: Flow, curve: Curve, tol: float) -> Curve:
    """Return the geodesic that a curve slides down to or, without a `departure`, where it stuck."""
    allowed, budget = max(tol, 1e-4), _PATIENCE
    curve = _resolved(flow, curve, allowed)
    while np.isfinite(curve.length) and (budget := budget - len(curve.sizes) - 20) > 0:
        newton = _newton_step(flow, curve)
        steps = [newton.step, *newton.escapes] if newton.gain > 0.01 * allowed else newton.escapes
        trials = (_descended(flow, curve, step, allowed) for step in steps)
        if shorter := next(filter(None, trials), None):
            curve = shorter
            continue
        # On a kink, what is still promised is as large as the error of the pieces.
        if not newton.gain < max(0.01 * allowed, tol):
            if not (allowed := curve.errors.sum() / 10) > 1e-3 * tol:
                break
            curve = _resolved(flow, curve, allowed)
            continue
        curve = _measured(flow, curve.points + newton.step)
        curve = curve._replace(errors=curve.errors + _hidden_errors(flow, curve))
        if curve.errors.sum() <= tol:
            velocity = np.linalg.solve(flow.frames(curve.points[0, 0]).T, newton.momentum)
            return curve._replace(departure=velocity * curve.length / np.linalg.norm(velocity))
        allowed = min(allowed, max(tol, 0.001 * curve.errors.sum()))
        curve = _resolved(flow, curve, allowed)
    return curve._replace(departure=None)


def _descended(flow: Flow, curve: Curve, step: Floats, allowed: float) -> Curve | None:
    """Return the curve after as much of a step as shortens it, if any does."""
    for factor in 0.3 ** np.arange(12):
        trial = _measured(flow, curve.points + factor * step)
        if trial.length < curve.length * (1 - 2e-3 * allowed):
            trial = _resolved(flow, trial, allowed)
            if trial.length < curve.length * (1 + allowed):
                return trial
    return None


def _velocities(points: Floats) -> Floats:
    return np.asarray(_DERIVATIVE @ (points - points[..., :1, :]))


def _measured(flow: Flow, points: Floats) -> Curve:
    """Measure a curve. Each piece's integral is checked against those over its halves."""
    versions = np.concatenate((points[None], _halved(points)))
    frames, last = flow.frames(versions), _TO_MODES[-1] @ (points - points[:, :1])
    with np.errstate(all="ignore"):
        squares = (np.einsum("vpnij,vpnj->vpni", frames, _velocities(versions)) ** 2).sum(axis=3)
        energies, *halves = squares @ _WEIGHTS
        # A length's error is about the square of what the polynomial leaves out.
        bends = (np.einsum("pnij,pj->pni", frames[0], last) ** 2).sum(axis=2) @ _WEIGHTS
        tails = ((squares[0] @ _TO_MODES[-2:].T) ** 2).sum(axis=1) / energies
        sizes = np.sqrt(energies)
        errors = (tails + 4 * bends + abs(2 * sum(halves) - energies)) / (sizes * sizes.sum())
    return Curve(points, sizes, errors)


def _halved(points: Floats) -> Floats:
    return np.asarray(points[:, :1] + _HALVES[:, None] @ (points - points[:, :1]))


def _blind(flow: Flow, points: Floats) -> NDArray[np.bool_]:
    """Return for each piece whether a feature may lie between two of its nodes."""
    return np.asarray(flow.movements(points[:, :-1], points[:, 1:]).max(axis=1) > SEEN)


def _hidden_errors(flow: Flow, curve: Curve) -> Floats:
    """Return each piece's error from features between its nodes, by halving until none can be."""
    points, owners, parts = curve.points, np.arange(len(curve.sizes)), 1
    leaves = []
    while len(points):
        blind = _blind(flow, points) & (curve.sizes[owners] > _NARROWEST * parts * curve.length)
        leaves.append((points[~blind], owners[~blind], np.full(len(points), parts)[~blind]))
        points, owners = np.concatenate(_halved(points[blind])), np.tile(owners[blind], 2)
        parts *= 2
    if len(leaves) == 1:
        return np.zeros(len(curve.sizes))
    points, owners, shares = map(np.concatenate, zip(*leaves, strict=True))
    energies = np.bincount(owners, shares * _measured(flow, points).sizes ** 2)
    return np.asarray(abs(energies - curve.sizes**2) / (curve.sizes * curve.length))


def _resolved(flow: Flow, curve: Curve, allowed: float) -> Curve:
    """Halve pieces until their errors add up to no more than is allowed."""
    while len(curve.sizes) < _MOST_PIECES:
        curve = curve._replace(errors=curve.errors + _hidden_errors(flow, curve))
        points, errors = curve.points, curve.errors
        if not errors.sum() > allowed:
            break
        split = errors > allowed / len(errors)
        if not split.any():
            break
        finer, firsts = np.repeat(points, 1 + split, axis=0), np.cumsum(1 + split)[split] - 2
        finer[firsts], finer[firsts + 1] = _halved(points[split])
        finer[:-1, -1], finer[-1, -1] = finer[1:, 0], points[-1, -1]
        curve = _measured(flow, finer)
    return curve


def _newton_step(flow: Flow, curve: Curve) -> _Newton:
    """Return Newton's step, with as much of the Hessian as keeps it positive definite."""
    (count, _, d), length = curve.points.shape, curve.length
    gradients, stiffness, rest = _derivatives(flow, curve)
    # Neighbouring pieces share a node, and the two ends stay.
    places = (_COUNT - 1) * d * np.arange(count)[:, None] + np.arange(_COUNT * d)
    gradient = np.bincount(places.ravel(), gradients.ravel())[d:-d]
    rows, columns = np.tril_indices(_COUNT * d)
    cells, size = (rows - columns) * (len(gradient) + 2 * d) + places[:, columns], _COUNT * d

    def banded(blocks: Floats) -> Floats:
        sums = np.bincount(
            cells.ravel(), blocks[:, rows, columns].ravel(), size * (places.max() + 1)
        )
        return np.asarray(sums.reshape(size, -1)[: len(gradient), d:-d])

    firm, loose = banded(stiffness), banded(rest)
    for share in (1.0, 0.999, 0.7, 0.3, 0.1, 0.0):
        factor, solution, failed = linalg.lapack.dpbsv(firm + share * loose, -gradient, lower=1)
        if not failed:
            break
    gain, frames = float(-gradient @ solution) / length**2, flow.frames(curve.points)

    def limited(vector: Floats, most: float) -> Floats:
        """Return a vector as a step, times ``most`` or whatever moves a node by a fifth at most."""
        step = np.pad(vector, d)[places].reshape(curve.points.shape)
        farthest = np.linalg.norm(frames @ step[..., None], axis=2).max()
        return np.asarray(step * length / max(length / most, 5 * farthest))

    step, escapes = limited(solution, 1.0), []
    if share < 0.999 and gain < 1e-6 and np.isfinite(loose).all():
        mode = np.random.default_rng(0).normal(size=len(gradient)) / np.sqrt(firm[0])
        for _ in range(20):  # Inverse iteration finds the lowest mode.
            pushed = linalg.blas.dsbmv(len(firm) - 1, 1.0, firm, mode, lower=1)
            mode = linalg.lapack.dpbtrs(factor, pushed / (mode @ pushed) ** 0.5, lower=1)[0]
        escapes.append(limited(mode * np.copysign(1, mode @ solution), np.inf))
    momentum = -gradients[0, :d] - (stiffness + rest)[0, :d] @ step[0].ravel()
    return _Newton(step, gain, momentum, escapes)


def _derivatives(flow: Flow, curve: Curve) -> tuple[Floats, Floats, Floats]:
    """Return each piece's gradient of the energy, and its Hessian in two parts.

    The first is the part that a constant metric has too, and is never indefinite.
    """
    x, v, d = curve.points, _velocities(curve.points), flow.d
    g, slopes, bends = _expansion(flow, x, curve.sizes)
    weights = _WEIGHTS * curve.length / curve.sizes[:, None]
    mixed = np.einsum("pn,pnkij,pnj->pnik", weights, slopes, v)
    momenta = np.einsum("pn,pnij,pnj->pni", weights, g, v)
    gradients = _DERIVATIVE.T @ momenta + np.einsum("pnik,pni->pnk", mixed, v) / 2
    products = _DERIVATIVE[:, :, None] * _DERIVATIVE[:, None]
    stiffness = np.tensordot(weights[..., None, None] * g, products, (1, 0)).transpose(
        0, 3, 1, 4, 2
    )
    rest = np.einsum("ba,pbik->paibk", _DERIVATIVE, mixed)
    rest = rest + rest.transpose(0, 3, 4, 1, 2)
    outer, nodes = weights[..., None, None] * v[..., None] * v[..., None, :], np.arange(_COUNT)
    # Differences across a kink are no curvature.
    bends[_blind(flow, x)] = 0.0
    rest[:, nodes, :, nodes] += np.einsum("pnklij,pnij->npkl", bends, outer) / 2
    shape = len(x), _COUNT * d, _COUNT * d
    return gradients.reshape(shape[:2]), stiffness.reshape(shape), rest.reshape(shape)


def _expansion(flow: Flow, x: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return g with its first and second derivatives, by differences well within each piece."""

    def metrics(points: Floats) -> Floats:
        frames = flow.frames(points)
        return np.asarray(np.einsum("...ki,...kj->...ij", frames, frames))

    d, g, axes = flow.d, metrics(x), np.eye(flow.d)
    h = 1e-3 * sizes[:, None, None] / np.sqrt(np.einsum("pnii->pni", g))
    # A piece may run along a feature that is far narrower than it is long.
    ahead = x[:, :, None] + h[:, :, None] * axes
    h /= np.clip(50 * flow.movements(np.broadcast_to(x[:, :, None], ahead.shape), ahead), 1, 100)
    h = (x + np.maximum(h, 1e-12 * abs(x))) - x
    k, m = np.tril_indices(d, -1)
    moves = h[:, :, None] * np.vstack((axes, 2 * axes, axes[k] + axes[m]))
    ahead, behind = metrics(x[:, :, None] + np.array([moves, -moves]))
    odd, even = ahead - behind, ahead + behind - 2 * g[:, :, None]
    slopes = (8 * odd[:, :, :d] - odd[:, :, d : 2 * d]) / (12 * h[..., None, None])
    bends = np.empty((*x.shape, d, d, d))
    bends[:, :, range(d), range(d)] = even[:, :, :d]
    bends[:, :, k, m] = (even[:, :, 2 * d :] - even[:, :, k] - even[:, :, m]) / 2
    bends[:, :, m, k] = bends[:, :, k, m]
    return g, slopes, bends / (h[..., None] * h[..., None, :])[..., None, None]
