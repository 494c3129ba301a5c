"""Match two large sets on the pairs within the cutoff alone."""

import math

import numpy as np

from geoclust import kernels
from geoclust.kernels import WIDTH, Blocks, Floats, Indices, SparseCosts, kernel, padded, subroutine
from geoclust_plugins.ospa.matching import CUTOFF, ORDER, Rule, combine, finer_unit, limit_in

# The number of costs is foretold from about so many rows.
_PROBES = 32


@kernel
def match_sparse(
    small: Floats, large: Floats, rule: Rule, most_costs: int, partners: Indices
) -> tuple[float, int]:
    """Return the distance and about how many costs it takes. Over ``most_costs``, it is infinite.

    ``partners`` gets the point of ``large`` that each point of ``small`` is matched with, or −1.
    """
    (m, n), unit = (len(small), len(large)), rule[CUTOFF]
    blocks, order = kernels.pack_blocks(large), kernels.pack_blocks(small).order
    # Neighbouring rows share one search for blocks.
    rows, probes = _taken(small, order), _taken(small, order[:: m // _PROBES + 1].copy())
    found, column_of = np.empty(padded(n) // WIDTH, np.intp), np.empty(m, np.intp)
    costs = _room(len(probes), len(probes) * len(found))
    _fill(blocks, probes, 1, unit, rule, found, costs)
    entries = costs.ends[-1] * m // len(probes) + 1
    while WIDTH * entries <= most_costs:
        costs = _room(m, entries + entries // 4 + len(found))
        if not _fill(blocks, rows, WIDTH, unit, rule, found, costs):
            entries *= 2
            continue
        located = kernels.assign_sparse(costs, n, limit_in(unit, rule), column_of)
        pairs = 0
        for row in range(m):
            partners[order[row]] = blocks.order[column_of[row]] if column_of[row] >= 0 else -1
            pairs += column_of[row] >= 0
        finer = finer_unit(small, large, partners, unit, located, pairs)
        if finer >= unit:
            return combine(unit, located, pairs, m, n, rule), WIDTH * entries
        unit = finer
    return math.inf, WIDTH * entries


@kernel
def _taken(points: Floats, order: Indices) -> Floats:
    rows = np.empty((len(order), points.shape[1]))
    for row in range(len(order)):
        for axis in range(points.shape[1]):
            rows[row, axis] = points[order[row], axis]
    return rows


@kernel
def _room(rows: int, entries: int) -> SparseCosts:
    ends, firsts = np.zeros(rows + 1, np.intp), np.empty(entries, np.intp)
    return SparseCosts(ends, firsts, kernels.aligned_rows(1, WIDTH * entries)[0])


@subroutine
def _fill(
    blocks: Blocks,
    rows: Floats,
    together: int,
    unit: float,
    rule: Rule,
    found: Indices,
    costs: SparseCosts,
) -> bool:
    """Note the costs of the pairs within the cutoff, and return whether there was room."""
    (ends, firsts, values), bound = costs, (rule[CUTOFF] / unit) ** 2
    for start in range(0, len(rows), together):
        near = found[: kernels.near_blocks(blocks, rows[start:][:together], rule[CUTOFF], found)]
        for row in range(start, min(start + together, len(rows))):
            at = ends[row]
            if at + len(near) > len(firsts):
                return False
            ends[row + 1] = at + kernels.near_squares(
                blocks, near, rows[row], unit, bound, firsts[at:], values[WIDTH * at :]
            )
    kernels.raise_squares(values, WIDTH * ends[-1], rule[ORDER], limit_in(unit, rule))
    return True
