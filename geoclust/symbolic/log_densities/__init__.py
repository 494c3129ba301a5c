"""The structure of a log density: its independent components, kinks and stable forms."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .components import Component, is_positive_definite, smooth_part
from .decomposition import Piece, nesting, pieces, turning, unlocated
from .kinks import kinked, preimages, support_and_rest, switches
from .rewriting import Logarithms, LogSum, compilable, exponentiate, with_limits_at_zero
