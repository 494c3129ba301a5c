"""The same distributions in new parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from geoclust.errors import InputError, PointError, unknown_name
from geoclust.symbolic.density import Density
from geoclust.symbolic.domains import Space, spaces
from geoclust.symbolic.formulas import array_function, parse_formula, tidy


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
    vocabulary = space.names(family.constants)
    implied = family.parameter_space.implied_values
    values = {
        old: parse_formula(formulas.get(str(old), old), vocabulary)
        for old in family.parameter_space.symbols
        if str(old) in formulas.keys() | vocabulary.keys() or old not in implied
    }
    for last in implied.keys() - values.keys():
        values[last] = tidy(implied[last].xreplace(values))
    _check_range(family, space, values)
    return family.joint_density.xreplace(values), space


def _merged(old: Space, added: Space, replaced: set[str]) -> Space:
    declared = {*map(str, added.symbols)}
    leaving = [group for group in old if {*map(str, group.symbols)} & (replaced | declared)]
    staying = [group for group in old if group not in leaving]
    if len(leaving) == len(added) and staying:
        successors = dict(zip(leaving, added, strict=True))
        return Space(successors.get(group, group) for group in old)
    place = old.index(leaving[0])
    return Space([*staying[:place], *added, *staying[place:]])


def _check_range(family: Density, space: Space, values: dict[sympy.Symbol, sympy.Expr]) -> None:
    points = space.random_points(np.random.default_rng(0), 64, spread=2.5)
    formulas = [values[old] for old in family.parameter_space.symbols]
    try:
        family.check_points(array_function(formulas, space.symbols)(*points.T).T)
    except PointError as error:
        where = ", ".join(map("{} = {:.4g}".format, space.symbols, points[error.index]))
        message = f"At {where} the old point {error.reason}; narrow the new domains."
        raise InputError(message) from None
