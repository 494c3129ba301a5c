"""The one rule that matches labelled coordinates to the names wanted, in files and in Python."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from geoclust.errors import InputError

Names = tuple[str, ...]
Naming = Callable[[int], Names | None]
"""Gives the names that the coordinates of a point of some width must have, if any."""

# The words of one group may stand for each other.
_ALIKE = [
    {*group.split()}
    for group in (
        *("mean mu μ m", "loc location mu μ", "sd std stdev sigma σ s", "scale sigma σ s"),
        *("var variance", "df dof nu", "rate lambda", "a alpha", "b beta"),
    )
]
_SPREADS = {"sd", "std", "stdev", "var", "variance", "precision"}
_QUANTITIES = _SPREADS | {"mean", "mu", "loc", "sigma", "scale", "rate", "shape", "df", "dof"}


def name_key(name: str) -> str:
    """Return what is left of a name without its letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def present_names(labels: Sequence[str], names: Names, naming: Naming) -> Names:
    """Return ``names``, or those for a lower dimension, if each is among the labels."""
    keys = set(map(name_key, labels))
    if 0 < (count := sum(name_key(name) in keys for name in names)) < len(names):
        names = naming(count) or names
    # Beside a0, the labels a1 and a2 are not the whole point.
    numbered = {word for word, rest in map(_split, names) if rest.isdigit()}
    others = map(_split, keys.difference(map(name_key, names)))
    partial = any(word in numbered and rest.isdigit() for word, rest in others)
    return names if keys.issuperset(map(name_key, names)) and not partial else ()


@functools.lru_cache(maxsize=64)
def order_by_name(labels: Names, names: Names) -> list[int]:
    """Return for each name its label's place: by spelling, then by quantity, then by position.

    A label that names another quantity than its place needs, such as a scale for a rate, is an
    error.
    """
    spelt, placed = _renumbered(labels, names), dict[int, int]()

    def place(places: Sequence[int], key: Callable[[str], str], *, evenly: bool = False) -> None:
        waiting, taken = defaultdict(list), set(placed.values())
        for j in reversed([j for j in places if j not in taken]):
            waiting[key(spelt[j])].append(j)
        wanted = {i: key(name) for i, name in enumerate(names) if i not in placed}
        spare = Counter({k: len(js) for k, js in waiting.items()})
        spare.subtract(wanted.values())
        for i, k in wanted.items():
            if waiting[k] and not (evenly and spare[k]):
                placed[i] = waiting[k].pop()

    place(range(len(labels)), str)
    place(range(len(labels)), name_key)
    if len(placed) < len(names):
        words = dict.fromkeys(_split(name)[0] for name in names)
        place(_by_axis(spelt), lambda label: _quantity(label, words), evenly=True)
        place(range(len(labels)), lambda _: "")
        for i, j in placed.items():
            if _contradicts(labels[j], names[i], words, labels):
                raise InputError(
                    f"the column {labels[j]!r} stands where {names[i]!r} is needed; convert it, "
                    f"and name it {names[i]!r}"
                )
    return [placed[i] for i in range(len(names))]


def _split(name: str) -> tuple[str, str]:
    """Return the word that a name such as ``mean_x`` or ``sigma2`` begins with, and the rest."""
    word = re.split(r"[\W\d_]", name := name.strip().casefold())[0]
    return word, name_key(name[len(word) :])


def _alike(a: str, b: str) -> bool:
    return a == b or any({a, b} <= group for group in _ALIKE)


def _quantity(label: str, words: dict[str, None]) -> str:
    """Return the one of ``words`` that a label stands for, or else its own word."""
    own = _split(label)[0]
    return own if own in words else next((word for word in words if _alike(own, word)), own)


def _by_axis(labels: Names) -> list[int]:
    """Return the places of labels by their numbers, or as their axes such as x first appear."""
    axes = [_split(label)[1] for label in labels]
    rank = {
        axis: int(axis) if axis.isdecimal() else k for k, axis in enumerate(dict.fromkeys(axes))
    }
    return sorted(range(len(labels)), key=lambda j: rank[axes[j]])


def _renumbered(labels: Names, names: Names) -> Names:
    """Return labels such as a0, a1 as a1, a2, if that is how the names count."""
    ours, theirs = (
        sorted({int(rest) for _, rest in map(_split, each) if rest.isdecimal()})
        for each in (labels, names)
    )
    shift = theirs[0] - ours[0] if ours and theirs else 0
    if not shift or [number + shift for number in ours] != theirs:
        return labels
    return tuple(re.sub(r"\d+$", lambda n: str(int(n[0]) + shift), label) for label in labels)


def _contradicts(label: str, name: str, words: dict[str, None], labels: Names) -> bool:
    (ours, _), (theirs, number), key = _split(label), _split(name), re.escape(name_key(name))
    # In mu2, sigma2 the digit numbers a group; in mu, sigma2 it is a square.
    square = "" if number or all(other.endswith("2") for other in labels) else r"|\^?2"
    if re.fullmatch(f"(log|ln|logit|inv){key}|{key}(sq|squared{square})", name_key(label)):
        return True
    if _alike(ours, theirs) or theirs in ("", "x", "y", "z"):
        return False
    named_apart = ours in _QUANTITIES and theirs in _QUANTITIES
    return (
        named_apart
        or _quantity(label, words) in words
        or (ours in _SPREADS and ours[0] != theirs[0])
    )
