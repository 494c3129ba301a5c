"""Compiled quadrature of a density's scores. Its limits can be read without loading Numba."""

MAX_PARAMETERS, MAX_AXES, MAX_SHAPES = 8, 3, 2
"""The buffers are on the stack, and their sizes follow from these."""
PANEL, AXIS, THETA = 0, 1, 1 + MAX_AXES
"""Where an integrand reads the number of its panel, the axes and the parameters."""
