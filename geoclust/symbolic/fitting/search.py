"""The search for each group's highest interior maximum, and the proof that it is a maximum."""

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust.symbolic.fitting.climbs import FINE, STEPS, Climbs, Likelihoods
from geoclust.symbolic.fitting.newton import (
    CONVERGED,
    LEVELLED_OFF,
    LOOSE,
    NOT_FINITE,
    SINGULAR,
    STALLED,
)

# A coordinate that has moved so many units, without settling, is on its way to a boundary.
RUNAWAY = 3.0
# The best start of a group that has not settled gets so many more steps, to follow a curved ridge.
_MORE_STEPS = 5000
_LEVELS = 6
# Half the width of the box that confirms a maximum, in units or as a share of the way there.
_BOX = 0.1
_ESCAPES = 4
# Where a profile likelihood is evaluated, in units from the start.
_PROFILE = np.sinh(np.arange(0.15, 5.5, 0.15))
# The profile is left where its slope is this small, or its log-likelihood has fallen so far.
_LEVEL_SLOPE = 1e-7
_DEEPEST = 8.0


def search(likelihoods: Likelihoods) -> Climbs:
    """Return each group's highest interior maximum or, if none is found, its highest climb."""
    best, misled = _search_at(likelihoods, np.arange(len(likelihoods.counts)), 0)
    if len(misled):
        best.put(misled, _search_at(likelihoods, misled, FINE)[0])
    return best


def _search_at(likelihoods: Likelihoods, groups: Indices, level: int) -> tuple[Climbs, Indices]:
    """Search on quadratures of one level. Also return the rows that these may have misled."""
    best = likelihoods.begin(0, groups)
    likelihoods.lay_tails(best, level)
    _ascend(likelihoods, best)
    # A likelihood that was not concave along the way, or is flat on top, may have other maxima.
    doubtful = np.flatnonzero(~best.converged | (best.bends > 0) | likelihoods.starts.multimodal)
    if len(doubtful):
        best.put(doubtful, _restarted(likelihoods, best.take(doubtful)))
    if not likelihoods.censored:
        return best, doubtful[:0]
    found, coarse = best.converged, best.U.copy()
    _refine(likelihoods, best, level)
    moved = (abs(best.U - coarse) > _BOX * best.units).any(axis=1)
    # A climb that breaks down, or shrinks to a spike, may have fallen between the nodes.
    broken = ~found & (best.statuses != LEVELLED_OFF)
    return best, np.flatnonzero(broken | found & (moved | ~best.converged))


def _restarted(likelihoods: Likelihoods, best: Climbs) -> Climbs:
    rows = np.arange(len(best.groups))
    highest, bent = best.take(rows), best.bends > 0
    for number in range(1, likelihoods.starts.count):
        other = likelihoods.begin(number, best.groups)
        _ascend(likelihoods, other, floors=np.where(best.converged, best.values, -np.inf))
        _keep_better(best, rows, other)
        higher = other.values > highest.values
        highest.put(higher, other.take(higher))
        bent |= other.bends > 0
    beyond = ~highest.converged & (~best.converged | (highest.values > best.values + 1e-9))
    if len(slow := rows[beyond & (highest.statuses == STALLED)]):
        _ascend(likelihoods, longer := highest.take(slow), _MORE_STEPS)
        _keep_better(best, slow, longer)
    # A climb to a boundary may have stepped over a maximum, and a flat top may be one of several.
    travel = highest.travel
    fled = (travel > RUNAWAY) | (travel == travel.max(axis=1, keepdims=True))
    suspects = fled & (beyond & (highest.statuses != NOT_FINITE))[:, None]
    suspects |= _loosest(likelihoods, best)
    suspects &= bent[:, None] & ~likelihoods.locations
    for i in np.flatnonzero(suspects.any(axis=0)).tolist():
        for side in (1, -1):
            _scan(likelihoods, best, rows[suspects[:, i]], i, side)
    return best


def _loosest(likelihoods: Likelihoods, climbs: Climbs) -> np.ndarray:
    """Mark the coordinate of each maximum with the largest standard error, if that is large."""
    size, found = likelihoods.model.size, climbs.converged
    information = -climbs.jets[found, 1 + size :].reshape(-1, size, size)
    information *= climbs.units[found, :, None] * climbs.units[found, None]
    variances = np.zeros_like(climbs.U)
    variances[found] = np.linalg.pinv(information, hermitian=True).diagonal(0, 1, 2)
    variances /= likelihoods.counts[climbs.groups, None]
    return np.asarray((variances > LOOSE**2) & (variances == variances.max(1, keepdims=True)))


def _keep_better(best: Climbs, rows: Indices, other: Climbs) -> None:
    """Prefer a maximum to a climb that found none, and otherwise the higher."""
    level = other.converged == best.converged[rows]
    better = np.where(level, other.values > best.values[rows] + 1e-12, other.converged)
    best.put(rows[better], other.take(better))


def _scan(likelihoods: Likelihoods, best: Climbs, rows: Indices, i: int, side: int) -> None:
    """Walk along the profile likelihood of coordinate i, and climb wherever it turns down."""
    walk = likelihoods.begin(0, best.groups[rows])
    likelihoods.newton(walk, hold=i)
    floors = walk.values - _DEEPEST / likelihoods.counts[walk.groups]
    for offset in _PROFILE:
        rising, heights = side * walk.jets[:, 1 + i] > 0, walk.values
        walk.U[:, i] = walk.start[:, i] + side * offset * walk.units[:, i]
        likelihoods.newton(walk, hold=i)
        turned = rising & ((side * walk.jets[:, 1 + i] < 0) | (walk.values < heights))
        if turned.any():
            _ascend(likelihoods, peak := walk.take(turned))
            _keep_better(best, rows[turned], peak)
        sloping = abs(walk.jets[:, 1 + i]) * walk.units[:, i] > _LEVEL_SLOPE
        going = walk.stationary & (walk.values > floors) & (sloping | (offset < RUNAWAY))
        walk, rows, floors = walk.take(going), rows[going], floors[going]
        if not len(rows):
            return


def _ascend(
    likelihoods: Likelihoods, climbs: Climbs, steps: int = STEPS, floors: Floats | float = -np.inf
) -> None:
    """Climb, and leave as converged only what is confirmed to be a maximum.

    A singular point below its floor is not worth examining.
    """
    likelihoods.climb(climbs, steps)
    for _ in range(_ESCAPES):
        if not len(
            rows := np.flatnonzero((climbs.statuses == SINGULAR) & (climbs.values > floors))
        ):
            return
        higher, enclosed = _highest_on_box(likelihoods, climbs.take(rows), _BOX)
        if enclosed.any():
            # The maximum in the box may lie beside its centre.
            inner, _ = _highest_on_box(likelihoods, climbs.take(rows[enclosed]), _BOX / 4)
            higher.put(enclosed, inner)
        escaped = higher.values > climbs.values[rows] + _rounding(climbs)[rows]
        climbs.statuses[rows] = np.where(enclosed, CONVERGED, LEVELLED_OFF)
        climbs.bends[rows] += 1
        if not escaped.any():
            return
        likelihoods.climb(onward := higher.take(escaped), steps)
        onward.bends[:] += 1
        climbs.put(rows[escaped], onward)
    climbs.statuses[rows[escaped]] = STALLED


def _highest_on_box(
    likelihoods: Likelihoods, centre: Climbs, width: float
) -> tuple[Climbs, np.ndarray]:
    """Return the highest point on the faces of a box, and whether it is below the centre.

    If it is, the box holds a maximum, whatever the Hessian is.
    """
    rows, highest = np.arange(len(centre.groups)), None
    for i in np.flatnonzero(~likelihoods.model.kinks).tolist():
        for side in (1, -1):
            face = centre.take(rows)
            face.U[:, i] += side * width * face.units[:, i] * np.maximum(1, centre.travel[:, i])
            likelihoods.newton(face, hold=i)
            highest = highest or face
            higher = face.values > highest.values
            highest.put(higher, face.take(higher))
    assert highest is not None
    return highest, highest.values < centre.values - _rounding(centre)


def _rounding(climbs: Climbs) -> Floats:
    """Return the change of value that means nothing. On the way to a boundary, terms cancel."""
    far = (climbs.travel > RUNAWAY).any(axis=1)
    return np.where(far, 1e-8, 1e-11) + 1e-14 * abs(climbs.values)


def _refine(likelihoods: Likelihoods, best: Climbs, coarse: int) -> None:
    """Climb again on finer quadratures of the censored tails, until the maximum stays put."""
    rows = np.flatnonzero(best.converged)
    for level in range(coarse + 1, _LEVELS):
        likelihoods.lay_tails(finer := best.take(rows), level)
        _ascend(likelihoods, finer)
        moved = abs(finer.U - best.U[rows]) > 1e-6 * finer.units + 1e-15 * abs(finer.U)
        best.put(rows, finer)
        if not len(rows := rows[moved.any(axis=1) & finer.converged]):
            return
    best.statuses[rows] = STALLED
