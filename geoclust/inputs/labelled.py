"""Data frames, Series, dicts, named tuples and masked arrays, as plain numbers in one order."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from geoclust.errors import InputError, listed
from geoclust.inputs.names import Names, Naming, name_key, order_by_name, present_names

Seen = dict[Any, Any]
"""The names that earlier points had along each axis, which later points are matched to."""

_NESTED = frozenset({list, tuple})
_PLAIN = _NESTED | {np.ndarray, float, int, str, np.float64, np.int64}
are_flat, are_plain = (_PLAIN - _NESTED).issuperset, _PLAIN.issuperset
"""Both take types. They are the quickest tests for the usual points."""


def is_plain(values: Any, depth: int) -> bool:
    """Return whether surely no name or mask is among some values, or so many lists below them."""
    if depth == 1:
        return are_plain(map(type, values))
    if (types := set(map(type, values))).isdisjoint(_NESTED):
        return types <= _PLAIN
    if types <= _NESTED and are_flat(map(type, itertools.chain.from_iterable(values))):
        return True
    nested = values if types <= _NESTED else [v for v in values if type(v) in _NESTED]
    return types <= _PLAIN and is_plain([*itertools.chain.from_iterable(nested)], depth - 1)


def copied(seen: Seen) -> Seen:
    """Return a record of names that can be added to without changing the original."""
    return {key: copied(value) if type(value) is dict else value for key, value in seen.items()}


def refuse_masks(value: Any) -> Any:
    """Return a value without its mask. NumPy would convert masked entries to numbers."""
    if not (isinstance(value, np.ndarray) and hasattr(value, "mask")):
        return value
    if np.ma.is_masked(value):
        raise InputError("masked entries are not numbers; leave them out, or fill them in")
    return np.asarray(value)


def unlabelled(value: Any, axes: int, seen: Seen, naming: Naming | None = None) -> Any:
    """Return an array with so many axes without its labels, the last axis ordered by `arrange`."""
    value = refuse_masks(value)
    if hasattr(value, "columns") and axes == 2:
        return np.asarray(with_columns(value, seen, naming))
    if isinstance(value, Mapping):
        if not all(isinstance(k, str) and np.ndim(v) == axes - 1 for k, v in value.items()):
            raise InputError(f"a dict must give {('a number', 'a column')[axes > 1]} for each name")
        labels, parts = value, [*value.values()]
    elif axes == 1 and hasattr(value, "iloc") and value.ndim == 1:
        labels, parts = value.index, value.tolist()
    elif axes == 1 and hasattr(value, "_fields"):
        labels, parts = value._fields, value
    elif axes > 1 and type(value) in (list, tuple, set):
        return [unlabelled(row, axes - 1, seen, naming) for row in value]
    else:
        return value
    parts = [refuse_masks(parts[j]) for j in arrange(labels, seen, naming)]
    if axes > 1 and len(set(map(len, parts))) > 1:
        raise InputError("the columns of a dict must have one length")
    return np.transpose(parts) if axes > 1 else parts


def observations(sample: Any, variables: Sequence[object]) -> Any:
    """Return a sample, or one observation, with its variables in order if they have names."""
    if type(sample) is np.ndarray or (type(sample) is list and is_plain(sample, 1)):
        return sample
    names = tuple(map(str, variables))
    with explained("The sample"):
        single = isinstance(sample, Mapping) and not any(map(np.ndim, sample.values()))
        single |= len(names) > 1 and hasattr(sample, "iloc") and sample.ndim == 1
        return unlabelled(sample, 1 if single else 2, {}, lambda _: names)


@contextlib.contextmanager
def explained(subject: str) -> Iterator[None]:
    """Make a sentence of what this module, or the matching of names, has found to be wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject} cannot be read: {error}.") from None


def with_columns(frame: Any, seen: Seen, naming: Naming | None = None, strict: bool = True) -> Any:
    """Return a data frame with the columns that `arrange` chooses."""
    columns = list(frame.columns)
    if (order := arrange(columns, seen, naming, strict)) == list(range(len(columns))):
        return frame
    return frame.iloc[:, order] if hasattr(frame, "iloc") else frame[[columns[j] for j in order]]


def arrange(given: Any, seen: Seen, naming: Naming | None = None, strict: bool = True) -> list[int]:
    """Return which labelled coordinates to take, in order. Labels that are not text are no names.

    The order is that of the first names seen, which in turn follow those that ``naming`` declares.
    Other names than were seen are an error or, unless ``strict``, go by position.
    """
    labels, before = tuple(given), seen.get("names")
    order = list(range(len(labels)))
    if labels == before or not (labels and all(isinstance(label, str) for label in labels)):
        return order
    if before and sorted(map(name_key, labels)) == sorted(map(name_key, before)):
        return order_by_name(labels, before)
    if naming and (names := next(filter(None, map(naming, range(len(labels), 0, -1))), None)):
        order = _declared(labels, names, naming)
    elif before and strict:
        raise InputError(
            f"the names {listed(labels)} differ from {listed(before)}, which came "
            "before; rename them, or pass plain arrays to go by position"
        )
    seen.setdefault("names", tuple(labels[j] for j in order))
    return order


def _declared(labels: Names, names: Names, naming: Naming) -> list[int]:
    """Return the labels that are ``names`` if all of those are there, and otherwise match all."""
    places = list(range(len(labels)))
    if present := present_names(labels, names, naming):
        names, keys = present, set(map(name_key, present))
        places = [j for j in places if name_key(labels[j]) in keys]
    if len(places) != len(names):
        raise InputError(f"expected {listed(names)}, but found {listed(labels)}")
    return [places[k] for k in order_by_name(tuple(labels[j] for j in places), names)]
