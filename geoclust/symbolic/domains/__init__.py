"""The sets over which variables and parameters range, and their maps onto the real line."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .maps import interval_map, unconstrained
from .membership import describe, faults
from .spaces import (
    MOVING_SUPPORT,
    SIMPLEX_TOLERANCE,
    Domain,
    Group,
    Space,
    declare,
    with_fixed_ends,
)
