import math

import numba
import numpy as np
import pytest

from geoclust.kernels import kernel
from geoclust.kernels.compiler import simd
from geoclust.kernels.compiler.simd import WIDTH

A, B = np.random.default_rng(0).normal(size=(2, WIDTH))


@kernel
def operations(x, y, out):
    a, b, rows = simd.load(x, 0), simd.load(y, 0), simd.as_lanes(out)
    rows[0], rows[1], rows[2], rows[3] = a + b, a - b, a * b, a / b
    rows[4], rows[5], rows[6] = simd.lesser(a, b), simd.hypot(a, b), simd.copysign(a, b)
    rows[7], rows[8] = simd.where(simd.below(a, b), b, a), simd.sqrt(a * a)
    a += simd.repeat(2.0)
    a -= b
    rows[9] = a
    return simd.any_lane(simd.below(b, b)), simd.any_lane(simd.below(b, simd.repeat(y.max())))


@kernel
def copy_lanes(source, start, target, at):
    simd.store(target, at, simd.load(source, start))


@kernel
def argmin(values):
    keys = simd.tagged(simd.load(values, 0), simd.repeat(-WIDTH), simd.ramp(0))
    return simd.least(simd.lesser(keys, keys)) & (WIDTH - 1)


def test_each_operation_is_numpys_in_every_lane():
    out = np.empty((10, WIDTH))
    assert operations(A, B, out) == (False, True)
    expected = [A + B, A - B, A * B, A / B, np.minimum(A, B), np.hypot(A, B), np.copysign(A, B)]
    assert out == pytest.approx(
        np.array([*expected, np.maximum(A, B), abs(A), A + 2 - B]), rel=1e-15
    )


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_lanes_move_between_any_offsets_and_touch_nothing_else(dtype):
    source, target = np.arange(1, 3 * WIDTH, dtype=dtype), np.zeros(2 * WIDTH, dtype)
    copy_lanes(source, 3, target, 5)
    assert target.tolist() == [0] * 5 + [*range(4, 4 + WIDTH)] + [0] * (WIDTH - 5)


@pytest.mark.parametrize("lane", range(WIDTH))
def test_the_least_key_names_its_lane(lane):
    values = np.r_[math.inf, 1 + abs(A[1:])]
    values[lane] = 0.5
    assert argmin(values) == lane


def test_padding_is_the_least_that_fills_whole_lanes():
    assert [simd.padded(n) for n in (0, 1, WIDTH, WIDTH + 1)] == [0, WIDTH, WIDTH, 2 * WIDTH]


@pytest.mark.parametrize(("start", "at"), [(1, 0), (0, 1), (-1, 0)])
def test_bounds_checks_reach_the_last_lane(start, at):
    checked = numba.njit(boundscheck=True)(copy_lanes.py_func)
    with pytest.raises(IndexError):
        checked(np.zeros(WIDTH), start, np.zeros(WIDTH), at)
