"""Reading, simplifying, differentiating and evaluating formulas."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .algebra import Entries, entries_of, form_from, form_of, separate, sorted_indices, tidy_form
from .evaluation import Array, array_function, is_closed, lambdified, ordinary, precise_values
from .parser import parse_formula
from .simplification import tidy
