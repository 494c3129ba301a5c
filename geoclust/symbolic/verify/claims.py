"""Read claims in the forms that users write, and check each."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy

from geoclust.errors import InputError, unknown_name
from geoclust.symbolic import notation
from geoclust.symbolic.geometry import Geometry
from geoclust.symbolic.notation import TENSORS, Index, Tensor
from geoclust.symbolic.verify.distance import DistanceCheck
from geoclust.symbolic.verify.entries import TensorCheck
from geoclust.symbolic.verify.identities import identities
from geoclust.symbolic.verify.report import Finding, Report
from geoclust.symbolic.verify.truth import Truth

_OTHER_KEYS = ("alpha", "kind", "christoffel", "metric_tensor", "distance")


def verify_claims(geometry: Geometry, claims: Mapping[str, Any]) -> Report:
    """Check the claims of `Family.verify`, given as a dict such as a TOML ``[claims]`` table."""
    given = {key: value for key, value in claims.items() if value is not None}
    for key in sorted(given.keys() - {*TENSORS, *_OTHER_KEYS}):
        raise unknown_name("claim", key, {*TENSORS, *_OTHER_KEYS})
    alpha = notation.read_alpha(geometry, given.get("alpha"))
    symbol = alpha if alpha.is_Symbol else notation.alpha_symbol(geometry)
    truth = Truth(geometry, symbol)
    spellings = dict.fromkeys(["α", "alpha", symbol.name], alpha)
    checks: list[Iterable[Finding]] = []
    if (kind := given.get("kind", 2)) not in (1, 2):
        raise InputError(f"kind must be 1 or 2, not {kind!r}.")
    christoffel = notation.FIRST_KIND if kind == 1 else notation.SECOND_KIND
    tensors = TENSORS | {"christoffel": christoffel, "metric_tensor": notation.METRIC}
    for tensor, claim in ((tensors[key], given[key]) for key in given if key in tensors):
        entries = _entries(geometry, tensor, claim, spellings)
        general = "alpha" in given or any(entry.has(symbol) for entry in entries.values())
        check = TensorCheck(truth, tensor, alpha if general else sympy.S.Zero)
        checks.append(check.findings(entries))
    if "distance" in given:
        if alpha.is_number and alpha != 0:
            raise InputError("Only the distance at alpha = 0, Fisher–Rao's, can be checked.")
        checks.append(DistanceCheck(geometry, given["distance"]).findings())
    with np.errstate(all="ignore"):
        return Report(tuple(itertools.chain(*checks or [identities(truth)])))


def _entries(
    geometry: Geometry, tensor: Tensor, claim: Any, extra: dict[str, sympy.Expr]
) -> dict[Index, sympy.Expr]:
    entries, allowed = {}, {*geometry.parameters, *extra["alpha"].free_symbols}
    position = {str(symbol): i for i, symbol in enumerate(geometry.parameters)}
    if isinstance(claim, Mapping) and tensor.rank:
        cells = [(_index(tensor, key, position), value) for key, value in claim.items()]
    else:
        cells = [*_cells(tensor, claim, len(position), ())]
    if not cells:
        raise InputError(f"{tensor.key} has no entries to check.")
    for index, value in cells:
        name = tensor.label([geometry.parameters[i] for i in index])
        if index in entries:
            raise InputError(f"{name} is claimed twice.")
        try:
            entries[index] = geometry.parse(value, **extra)
        except InputError as error:
            raise InputError(f"In {name}: {error}") from None
        for stray in entries[index].free_symbols - allowed:
            raise InputError(f"{name} uses the variable {stray}, but depends on parameters alone.")
    return entries


def _index(tensor: Tensor, key: Any, position: Mapping[str, int]) -> Index:
    parts = key if isinstance(key, tuple) else str(key).split(",")
    if len(parts) != tensor.rank:
        example = ",".join([next(iter(position))] * tensor.rank)
        raise InputError(f"{tensor.key} has {tensor.rank} indices, as in {example!r}, not {key!r}.")
    names = list(position)
    parts = [
        names[p] if isinstance(p, int) and 0 <= p < len(names) else str(p).strip() for p in parts
    ]
    for part in parts:
        if part not in position:
            raise unknown_name(f"index of {tensor.key}", part, position)
    return tuple(position[part] for part in parts)


def _cells(tensor: Tensor, claim: Any, size: int, index: Index) -> Iterator[tuple[Index, Any]]:
    """Yield the entries of a dense tensor. With one parameter the brackets may be left out."""
    rows = claim.tolist() if hasattr(claim, "tolist") else claim
    nested = isinstance(rows, list | tuple)
    if not nested and (len(index) == tensor.rank or size == 1):
        yield (*index, *(0,) * (tensor.rank - len(index))), rows
    elif nested and len(index) < tensor.rank and len(rows) == size:
        for i, row in enumerate(rows):
            yield from _cells(tensor, row, size, (*index, i))
    else:
        shape = " × ".join([str(size)] * tensor.rank)
        wanted = f"a {shape} array, or a dict" if shape else "one formula"
        raise InputError(f"{tensor.key} must be {wanted}.")
