"""The sets over which variables and parameters range."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy

from geoclust.errors import InputError
from geoclust.symbolic.formulas import Array, parse_formula

SIMPLEX_TOLERANCE = 1e-6
MOVING_SUPPORT = (
    "A support may move with a parameter only where the density falls to 0 faster than linearly; "
    "otherwise the family is not regular and has no Fisher metric. Fix that parameter with "
    "constants=."
)


class Domain(NamedTuple):
    """An open interval, a circle, evenly spaced integers, or a joint domain of several names.

    The members of a "simplex" are positive and sum to 1. Those of "positive-definite" are a
    matrix's lower triangle, row by row.
    """

    shape: Literal["interval", "circle", "integers", "simplex", "positive-definite"]
    lower: sympy.Expr = -sympy.oo
    upper: sympy.Expr = sympy.oo
    step: int = 1

    def __str__(self) -> str:
        if self.shape == "interval":
            return _NAMES_OF.get(self, f"({self.lower}, {self.upper})")
        if self.shape == "integers":
            return f"{self.lower}..{self.upper}" + (f" by {self.step}" if self.step > 1 else "")
        return self.shape

    @property
    def bounds(self) -> tuple[float, float]:
        """The lower and upper end, as floats."""
        return float(self.lower), float(self.upper)

    @property
    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        """The lower and upper end, as formulas."""
        return self.lower, self.upper

    @property
    def states(self) -> float:
        """The number of values of a domain of integers, and 0 for a continuous one."""
        return float((self.upper - self.lower) / self.step + 1 if self.shape == "integers" else 0)

    @property
    def joint(self) -> bool:
        """Whether several names share this domain."""
        return self.shape in ("simplex", "positive-definite")

    def rounded(self, x: Array) -> Array:
        """Return numbers rounded to the steps of a domain of integers; of any other, unchanged."""
        if self.shape != "integers":
            return x
        origin = next(filter(math.isfinite, (*self.bounds, 0.0)))
        return origin + self.step * np.round((x - origin) / self.step)

    def admits(self, x: Array) -> np.ndarray:
        """Return which values a variable can take. The ends count, and so does any angle."""
        lower, upper = (-np.inf, np.inf) if self.shape == "circle" else self.bounds
        return np.asarray(np.isfinite(x) & (x >= lower) & (x <= upper) & (x == self.rounded(x)))


class Group(NamedTuple):
    """One symbol and its domain, or the several that share a joint domain."""

    symbols: tuple[sympy.Symbol, ...]
    domain: Domain

    @property
    def coordinates(self) -> tuple[sympy.Symbol, ...]:
        """The symbols that are free to vary: all but the last member of a simplex."""
        return self.symbols[:-1] if self.domain.shape == "simplex" else self.symbols


class Space(tuple[Group, ...]):
    """A product of domains. A point of it has an entry for each symbol."""

    def __add__(self, other: Any) -> "Space":
        return Space((*self, *other))

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """All the symbols, in order."""
        return tuple(symbol for group in self for symbol in group.symbols)

    @property
    def coordinates(self) -> tuple[sympy.Symbol, ...]:
        """The symbols, less the last of each simplex."""
        return tuple(symbol for group in self for symbol in group.coordinates)

    @property
    def domains(self) -> dict[sympy.Symbol, Domain]:
        """The domain of each symbol."""
        return {symbol: domain for symbols, domain in self for symbol in symbols}

    @property
    def implied_values(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The last member of each simplex, as one less the others."""
        simplices = (symbols for symbols, domain in self if domain.shape == "simplex")
        return {last: 1 - sympy.Add(*others) for *others, last in simplices}

    def as_text(self) -> dict[str, str]:
        """Return the declaration of this space, as a user would write it."""
        return {", ".join(map(str, symbols)): str(domain) for symbols, domain in self}

    def columns(self) -> Iterator[tuple[Group, slice]]:
        """Yield each group with its entries in a point."""
        start = 0
        for group in self:
            yield group, slice(start, start := start + len(group.symbols))

    def completed(self, point: Array) -> Array:
        """Return the point with these coordinates: the last member of each simplex is put in."""
        for group, columns in self.columns():
            if group.domain.shape == "simplex":
                last = columns.stop - 1
                point = np.insert(point, last, 1 - point[columns.start : last].sum())
        return point

    def random_points(self, rng: np.random.Generator, count: int, spread: float = 1.0) -> Array:
        """Return points well inside. ``spread`` scales how far they stray from the middle."""
        return np.hstack([_random_group(group, rng, count, spread) for group in self])

    def points_at_spreads(
        self, rng: np.random.Generator, count: int, spreads: Iterable[float]
    ) -> Array:
        """Return ``count`` of the `random_points` for each spread in turn."""
        return np.vstack([self.random_points(rng, count, spread) for spread in spreads])

    def standard(self, letter: str) -> "Space":
        """Return a copy whose symbols are numbered from 0, and assumed to lie in their domains."""
        return Space(
            _make_group([f"{letter}{i}" for i in range(columns.start, columns.stop)], group.domain)
            for group, columns in self.columns()
        )

    def within(self, box: Iterable[Domain]) -> "Space":
        """Return the same symbols, with a new domain for each group."""
        return Space(Group(group.symbols, domain) for group, domain in zip(self, box, strict=True))

    def renaming(self, new: "Space") -> dict[sympy.Symbol, sympy.Symbol]:
        """Return the substitution of another space's symbols for these."""
        return dict(zip(self.symbols, new.symbols, strict=True))

    def names(self, taken: Mapping[str, sympy.Expr]) -> dict[str, sympy.Expr]:
        """Return ``taken`` and the symbols by name, refusing a name that is used twice."""
        names = dict(taken)
        for symbol in self.symbols:
            if str(symbol) in names:
                raise InputError(f"The name {str(symbol)!r} is declared twice.")
            names[str(symbol)] = symbol
        return names


_NAMED = {
    "real": Domain("interval"),
    "positive": Domain("interval", sympy.S.Zero),
    "negative": Domain("interval", upper=sympy.S.Zero),
    "circle": Domain("circle", -sympy.pi, sympy.pi),
    "counts": Domain("integers", sympy.S.Zero),
    "integers": Domain("integers"),
    "simplex": Domain("simplex", sympy.S.Zero, sympy.S.One),
    "positive-definite": Domain("positive-definite"),
}
_NAMES_OF = {domain: name for name, domain in _NAMED.items()}
_INTERVAL = re.compile(r"[(\[]([^,]+),([^,]+)[)\]]")


def _make_group(names: list[str], domain: Domain) -> Group:
    """Return symbols with these names, whose assumptions tell SymPy what the domain implies."""
    if domain.shape == "integers":
        # Of a whole number, SymPy would write loggamma as log(gamma), which overflows.
        fact = "positive" if domain.lower > 0 else "nonnegative" if domain.lower == 0 else "real"
    else:
        fact = "positive" if domain.lower >= 0 else "real"
    symbols = [sympy.Symbol(name, **{fact: True}) for name in names]
    if domain.shape == "positive-definite":
        for row in range(1, matrix_order(len(names)) + 1):
            diagonal = row * (row + 1) // 2 - 1
            symbols[diagonal] = sympy.Symbol(names[diagonal], positive=True)
    return Group(tuple(symbols), domain)


def matrix_order(entries: int) -> int:
    """Return the number of rows of the largest matrix whose triangle has at most these entries."""
    return (math.isqrt(8 * entries + 1) - 1) // 2


def declare(
    declarations: object, what: str, known: Mapping[str, Any], own: Mapping[str, sympy.Symbol]
) -> Space:
    """Return the space of a mapping from names to domains.

    Symbols in ``own`` are the user's, and are kept. An end may use the ``known`` names of numbers.
    """
    if not isinstance(declarations, Mapping) or not declarations:
        raise InputError(f"Give the {what} as a dict from names to domains, like {{'x': 'real'}}.")
    groups: list[Group] = []
    members = {key: _members(key) for key in declarations}
    declared = {str(name): sympy.Symbol(str(name)) for keys in members.values() for name in keys}
    for keys, description in zip(members.values(), declarations.values(), strict=True):
        names = [str(member) for member in keys]
        domain = _parse_domain(description, {**declared, **known})
        _check_declaration(names, domain, what)
        given = {**own, **{str(k): k for k in keys if isinstance(k, sympy.Symbol)}}
        for shared in [names] if domain.joint else [[name] for name in names]:
            made = _make_group(shared, domain).symbols
            groups.append(Group(tuple(given.get(str(s), s) for s in made), domain))
    return Space(groups)


def with_fixed_ends(
    variables: object, known: Mapping[str, Any], own: Mapping[str, sympy.Symbol]
) -> tuple[Space, sympy.Basic]:
    """Declare variables whose ends may depend on parameters or on each other.

    Return domains that hold all those intervals, and the condition that they leave to the density.
    """
    if not isinstance(variables, Mapping):
        return declare(variables, "variables", known, own), sympy.true
    names = [str(name) for key in variables for name in _members(key)]
    placeholders = {name: sympy.Symbol(name, real=True) for name in names}
    fixed, conditions = dict(variables), []
    for key, description in variables.items():
        if not isinstance(description, Domain):
            shape, *ends, step = _describe(description)
            lower, upper = (parse_formula(end, {**placeholders, **known}) for end in ends)
            if not (lower.free_symbols | upper.free_symbols):
                continue
            # An end may be known to be positive once the variables before this one are.
            earlier = dict(itertools.takewhile(lambda item, k=key: item[0] != k, fixed.items()))  # type: ignore[misc]
            signed = declare(earlier, "variables", known, own).names({}) if earlier else {}
            signs = {placeholders[name]: symbol for name, symbol in signed.items()}
            fixed[key] = Domain(
                shape, _outermost(lower, signs, -1), _outermost(upper, signs, 1), step
            )
            within = sympy.Le if shape == "integers" else sympy.Lt
            for x in (placeholders[str(name)] for name in _members(key)):
                conditions += [
                    within(a, b) for a, b in ((lower, x), (x, upper)) if (a + b - x).free_symbols
                ]
    space = declare(fixed, "variables", known, own)
    symbols = {placeholders[name]: symbol for name, symbol in space.names({}).items()}
    return space, sympy.And(*conditions).xreplace(symbols)


def _outermost(end: sympy.Expr, signs: Mapping[sympy.Symbol, sympy.Expr], side: int) -> sympy.Expr:
    if not end.free_symbols:
        return end
    return sympy.S.Zero if (side * end.xreplace(signs)).is_nonpositive else side * sympy.oo


def _members(key: object) -> list[Any]:
    if isinstance(key, str):
        return [name.strip() for name in key.strip("() ").split(",")]
    return list(key) if isinstance(key, tuple) else [key]


def _check_declaration(names: list[str], domain: Domain, what: str) -> None:
    listed = ", ".join(names)
    if domain.shape == "integers" and what != "variables":
        raise InputError(f"{listed} must be continuous; fix a whole number with constants=.")
    if domain.shape == "simplex" and len(names) < 2:
        raise InputError(f"A simplex is shared by a tuple of all its names, not {listed} alone.")
    order = matrix_order(len(names))
    if domain.shape == "positive-definite" and order * (order + 1) != 2 * len(names):
        raise InputError(
            f"{listed} cannot be the lower triangle of a matrix: give 1, 3, 6, … names."
        )


def _parse_domain(description: object, names: Mapping[str, sympy.Expr]) -> Domain:
    if isinstance(description, Domain):
        return description
    shape, *ends, step = _describe(description)
    lower, upper = (parse_formula(end, names) for end in ends)
    if moving := lower.free_symbols | upper.free_symbols:
        raise InputError(
            f"The domain {description} depends on {moving.pop()}, as only that of a variable may. "
            "Choose parameters that are free of each other, such as a difference."
        )
    if not (lower.is_extended_real and upper.is_extended_real and lower < upper):
        raise InputError(f"The domain {description} needs a lower end below its upper end.")
    if shape == "integers" and not all(end.is_Integer or end.is_infinite for end in (lower, upper)):
        raise InputError(f"The domain {description} needs whole numbers as its ends.")
    return Domain(shape, lower, upper, step)


def _describe(description: Any) -> tuple[Any, ...]:
    """Return the shape, the two ends and the step of a domain, with the ends still unread."""
    if isinstance(description, str):
        text = description.strip()
        if text.lower() in _NAMED:
            return _NAMED[text.lower()]
        if interval := _INTERVAL.fullmatch(text):
            return "interval", *interval.groups(), 1
        if text.count("..") == 1:
            return "integers", *text.split(".."), 1
    if isinstance(description, tuple | list) and len(description) == 2:
        return "interval", *description, 1
    if isinstance(description, set) and all(isinstance(x, int) for x in description):
        description = sympy.FiniteSet(*description)
    if isinstance(description, range):
        description = sympy.Range(description.start, description.stop, description.step)
    if isinstance(description, sympy.Interval):
        return "interval", description.start, description.end, 1
    if isinstance(description, sympy.Range) and description.free_symbols:
        start, stop, step = description.args
        if not (step.is_Integer and step > 0):
            raise InputError(f"The step of {description} must be a positive whole number.")
        last = stop - 1 if step == 1 else start + step * sympy.floor((stop - 1 - start) / step)
        return "integers", start, last, int(step)
    if isinstance(description, sympy.Range) and description:
        return "integers", description.inf, description.sup, abs(int(description.step))
    if any(description is s for s in (sympy.S.Naturals0, sympy.S.Naturals, sympy.S.Integers)):
        return "integers", description.inf, sympy.oo, 1
    if isinstance(description, sympy.FiniteSet) and all(x.is_Integer for x in description):
        values = sorted(description)
        if len(steps := set(np.diff(values))) == 1:
            return "integers", values[0], values[-1], int(steps.pop())
    raise InputError(
        f"Unknown domain {description!r}; give {', '.join(_NAMED)}, an interval like '(0, 1)', "
        "evenly spaced integers like '0..10', or such a SymPy set."
    )


def _random_group(group: Group, rng: np.random.Generator, count: int, spread: float) -> Array:
    u = spread * rng.uniform(-1, 1, (count, len(group.symbols)))
    lower, upper = group.domain.bounds
    x: Array = np.exp(u)
    if group.domain.shape == "simplex":
        return x / x.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
    if group.domain.shape == "positive-definite":
        order = matrix_order(u.shape[1])
        rows, columns = np.tril_indices(order)
        root = np.zeros((count, order, order))
        root[:, rows, columns] = np.where(rows == columns, np.exp(u / 3), u / 2)
        return (root @ root.mT)[:, rows, columns]
    if math.isfinite(lower) and math.isfinite(upper):
        x = lower + (upper - lower) / (1 + np.exp(-1.2 * u))
    elif math.isfinite(lower) or math.isfinite(upper):
        x = lower + 2 * np.exp(0.6 * u) if math.isfinite(lower) else upper - 2 * np.exp(0.6 * u)
    else:
        x = np.sinh(1.2 * u)
    return group.domain.rounded(x)
