"""The same distributions in new parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from geoclust.errors import InputError, PointError, unknown_name
from geoclust.symbolic.density import Density
from geoclust.symbolic.domains import spaces
from geoclust.symbolic.domains.spaces import Space
from geoclust.symbolic.formulas.algebra import tidy
from geoclust.symbolic.formulas.evaluation import array_function
from geoclust.symbolic.formulas.parser import parse_formula


def reparametrize(
    family: Density, substitutions: Mapping[Any, Any], parameters: Mapping[Any, Any]
) -> tuple[sympy.Expr, Space]:
    """Return the density and the parameter space of `Family.reparametrize`."""
    if not isinstance(substitutions, Mapping) or not substitutions:
        raise InputError("Give the old parameters as a dict of formulas, like {'rate': '1/scale'}.")
    formulas = {str(old): formula for old, formula in substitutions.items()}
    for old in sorted(formulas.keys() - family.names):
        raise unknown_name("parameter", old, family.names)
    added = spaces.declare(parameters, "parameters", family.constants, {})
    space = _merged(family.parameter_space, added, {*formulas})
    vocabulary = spaces.names_in(space, family.constants)
    implied = spaces.implied_values(family.parameter_space)
    values = {
        old: parse_formula(formulas.get(str(old), old), vocabulary)
        for old in spaces.symbols_of(family.parameter_space)
        if str(old) in formulas.keys() | vocabulary.keys() or old not in implied
    }
    values |= {
        last: tidy(rest.xreplace(values)) for last, rest in implied.items() if last not in values
    }
    _check_range(family, space, values)
    return family.joint_density.xreplace(values), space


def _merged(old: Space, added: Space, replaced: set[str]) -> Space:
    declared = {*map(str, spaces.symbols_of(added))}
    leaving = [group for group in old if {*map(str, group.symbols)} & (replaced | declared)]
    staying = [group for group in old if group not in leaving]
    if len(leaving) == len(added) and staying:
        successors = dict(zip(leaving, added, strict=True))
        return tuple(successors.get(group, group) for group in old)
    place = old.index(leaving[0])
    return (*staying[:place], *added, *staying[place:])


def _check_range(family: Density, space: Space, values: dict[sympy.Symbol, sympy.Expr]) -> None:
    symbols = spaces.symbols_of(space)
    points = spaces.random_points(space, np.random.default_rng(0), 64, spread=2.5)
    formulas = [values[old] for old in spaces.symbols_of(family.parameter_space)]
    try:
        family.check_points(array_function(formulas, symbols)(*points.T).T)
    except PointError as error:
        where = ", ".join(
            f"{s} = {x:.4g}" for s, x in zip(symbols, points[error.index], strict=True)
        )
        raise InputError(
            f"At {where} the old point {error.reason}; narrow the new domains."
        ) from None
