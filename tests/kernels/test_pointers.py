import math

import numpy as np
import pytest

import geoclust as gc
from geoclust.kernels import NAMES, compile_routine, evaluate, kernel, stack, tensor_quadrature
from geoclust.kernels.compiler.binding import bind
from geoclust.kernels.special import MAX_ORDER, bessel_ratio


def routine(*lines):
    return compile_routine("\n    ".join(["def routine(a, b, out):", *lines]), NAMES, "a test")


@kernel
def two_buffers(x):
    first, second = stack(3), stack(3)
    for k in range(3):
        first[k], second[k] = x + k, -x - k
    return first[0], first[2], second[0], second[2]


def test_stack_buffers_do_not_overlap():
    assert two_buffers(1.0) == (1, 3, -1, -3)


def test_a_routine_calls_another_by_address_on_stack_memory():
    inner = routine("out[0] = a[0] - b[1]")
    outer = routine("own = stack(1)", "call(int(a[1]), a, b, own)", "out[0] = 2 * own[0]")
    assert evaluate(outer, np.array([[7, inner], [9, inner]]), np.array([0, 4]), 1).tolist() == [
        [6],
        [10],
    ]


def test_a_bound_routine_gets_its_memory_and_both_arguments_joined():
    memory = np.array([100.0])
    address = bind(routine("for k in range(4):", "    out[k] = a[0] + b[k]"), memory, 2)
    assert evaluate(address, np.array([1, 2]), np.array([3, 4]), 4).tolist() == [
        [101, 102, 103, 104]
    ]
    memory[0] = 0
    assert evaluate(address, np.array([1, 2]), np.array([3, 4]), 4).tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize(("size", "axes", "shapes"), [(9, 1, 0), (2, 4, 0), (3, 1, 3)])
def test_the_quadrature_refuses_more_than_its_buffers_hold(size, axes, shapes):
    with pytest.raises(gc.InputError, match=r"Quadrature takes|at most 2 axes"):
        tensor_quadrature(0, size, np.zeros((1, axes)), 0, 0, shapes)


def test_a_derivative_past_its_buffer_is_not_computed():
    assert math.isnan(bessel_ratio(MAX_ORDER, 3.0))
