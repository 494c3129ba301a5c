import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from geoclust.kernels import (
    ASSIGNMENT_SCRATCH,
    WIDTH,
    SparseCosts,
    assign,
    assign_sparse,
    kernel,
    padded,
)


@kernel
def solve(costs, rows, columns, limit, reals, integers):
    assign(costs, rows, columns, limit, reals, integers)


def assigned(costs, limit):
    rows, columns = costs.shape
    flat = np.pad(costs, ((0, 0), (0, padded(columns) - columns))).ravel()
    shape = ASSIGNMENT_SCRATCH, padded(columns) + WIDTH
    integers = np.empty(shape, np.intp)
    solve(flat, rows, columns, limit, np.full(shape, np.nan), integers)
    return integers[0, :rows], integers[1, :columns]


def assigned_sparsely(costs, limit):
    rows, columns = costs.shape
    blocks = np.pad(costs, ((0, 0), (0, padded(columns) - columns)), constant_values=np.inf)
    blocks = blocks.reshape(rows, padded(columns) // WIDTH, WIDTH)
    near = (blocks < limit).any(axis=2)
    ends, firsts = np.r_[0, near.sum(axis=1).cumsum()], WIDTH * near.nonzero()[1]
    column_of, row_of = np.empty(rows, np.intp), np.full(columns, -1)
    assign_sparse(SparseCosts(ends, firsts, blocks[near].ravel()), columns, limit, column_of)
    row_of[column_of[column_of >= 0]] = np.flatnonzero(column_of >= 0)
    return column_of, row_of


COSTS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "tied": lambda rng, shape: rng.integers(3, size=shape) / 4,
    "zero": lambda rng, shape: np.zeros(shape),
    "rank one": lambda rng, shape: np.outer(rng.random(shape[0]), rng.random(shape[1])),
    "spread": lambda rng, shape: 10.0 ** rng.uniform(-30, 30, shape),
    "forbidden": lambda rng, shape: np.where(rng.random(shape) < 0.7 - np.eye(*shape), np.inf, 0.4),
}


@pytest.mark.parametrize("limit", [0.05, 0.5, np.inf])
@pytest.mark.parametrize("kind", COSTS)
@pytest.mark.parametrize("solver", [assigned, assigned_sparsely])
def test_the_total_is_that_of_scipy(solver, kind, limit):
    rng = np.random.default_rng(0)
    for _ in range(150):
        rows = rng.integers(40)
        costs = COSTS[kind](rng, (rows, rows + rng.choice([0, 0, 1, 9])))
        column_of, row_of = solver(costs, limit)
        kept = np.flatnonzero(column_of >= 0)
        assert row_of[column_of[kept]].tolist() == kept.tolist()
        assert (row_of >= 0).sum() == len(kept)
        total = costs[kept, column_of[kept]].sum() + sum([limit] * (rows - len(kept)))
        capped = np.minimum(costs, limit)
        assert total == pytest.approx(capped[linear_sum_assignment(capped)].sum(), rel=1e-12, abs=0)
