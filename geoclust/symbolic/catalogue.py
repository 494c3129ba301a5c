"""Well-known families, given by their densities alone."""

import functools
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from geoclust.errors import InputError, unknown_name

if TYPE_CHECKING:
    from geoclust.symbolic.family import Family

R, P, UNIT = "real", "positive", "(0, 1)"


class _Member(NamedTuple):
    """The arguments of a Family. An option that names a parameter fixes it."""

    density: str
    variables: str | dict[Any, str]
    parameters: dict[Any, str]
    constants: tuple[tuple[str, float], ...] = ()


class _Sized(NamedTuple):
    """A family with a dimension, and how to read that off the number of entries in a point."""

    entry: Callable[[int], _Member]
    default: int
    allowed: range
    width: Callable[[int], int]


def _numbered(letter: str, dimension: int) -> tuple[str, ...]:
    return tuple(f"{letter}{i + 1}" for i in range(dimension))


def _diagonal_normal(dimension: int) -> _Member:
    x, mu, sigma = (_numbered(letter, dimension) for letter in ("x", "mu", "sigma"))
    factors = (
        f"(exp(-({a} - {m})^2 / (2*{s}^2)) / (sqrt(2*pi) * {s}))"
        for a, m, s in zip(x, mu, sigma, strict=True)
    )
    return _Member(" * ".join(factors), {x: R}, {mu: R, sigma: P})


def _multivariate_normal(dimension: int) -> _Member:
    import sympy

    x, mu = _numbered("x", dimension), _numbered("mu", dimension)
    cov = sympy.Matrix(
        dimension, dimension, lambda i, j: sympy.Symbol(f"cov{min(i, j) + 1}{max(i, j) + 1}")
    )
    triangle = tuple(str(cov[i, j]) for i in range(dimension) for j in range(i + 1))
    adjugate, determinant = cov.to_DM().adj_det()
    det = adjugate.domain.to_sympy(determinant)
    square = " + ".join(
        f"({entry}) * ({x[i]} - {mu[i]}) * ({x[j]} - {mu[j]})"
        for (i, j), entry in adjugate.to_Matrix().todok().items()
    )
    density = f"exp(-({square}) / (2*({det}))) / sqrt((2*pi)^{dimension} * ({det}))"
    return _Member(density, {x: R}, {mu: R, triangle: "positive-definite"})


def _dirichlet(dimension: int) -> _Member:
    x, a = _numbered("x", dimension), _numbered("a", dimension)
    factors = (f"{xi}^({ai} - 1) / gamma({ai})" for xi, ai in zip(x, a, strict=True))
    return _Member(f"gamma({' + '.join(a)}) * {' * '.join(factors)}", {x: "simplex"}, {a: P})


def _categorical(dimension: int) -> _Member:
    p = _numbered("p", dimension)
    factors = (f"{name}^KroneckerDelta(x, {i})" for i, name in enumerate(p))
    return _Member(" * ".join(factors), f"0..{dimension - 1}", {p: "simplex"})


_LOCATION = {"loc": R, "scale": P}
_FAMILIES: dict[str, _Member | _Sized] = {
    "bernoulli": _Member("p^x * (1 - p)^(1 - x)", "0..1", {"p": UNIT}),
    "beta": _Member("x^(a - 1) * (1 - x)^(b - 1) / beta(a, b)", UNIT, {"a": P, "b": P}),
    "binomial": _Member(
        "binomial(n, x) * p^x * (1 - p)^(n - x)", "0..n", {"p": UNIT}, (("n", 10),)
    ),
    "categorical": _Sized(_categorical, 3, range(2, 513), lambda d: d),
    "cauchy": _Member("1 / (pi * scale * (1 + ((x - loc)/scale)^2))", R, _LOCATION),
    "diagonal-normal": _Sized(_diagonal_normal, 2, range(1, 1001), lambda d: 2 * d),
    "dirichlet": _Sized(_dirichlet, 3, range(2, 101), lambda d: d),
    "exponential": _Member("rate * exp(-rate*x)", P, {"rate": P}),
    "gamma": _Member(
        "rate^shape * x^(shape - 1) * exp(-rate*x) / gamma(shape)", P, {"shape": P, "rate": P}
    ),
    "geometric": _Member("p * (1 - p)^(x - 1)", "1..oo", {"p": UNIT}),
    "gumbel": _Member("exp(-(x - loc)/scale - exp(-(x - loc)/scale)) / scale", R, _LOCATION),
    "inverse-gamma": _Member(
        "scale^shape * x^(-shape - 1) * exp(-scale/x) / gamma(shape)", P, {"shape": P, "scale": P}
    ),
    "inverse-gaussian": _Member(
        "sqrt(shape / (2*pi*x^3)) * exp(-shape * (x - mean)^2 / (2 * mean^2 * x))",
        P,
        {"mean": P, "shape": P},
    ),
    "laplace": _Member("exp(-abs(x - loc)/scale) / (2*scale)", R, _LOCATION),
    "logistic": _Member(
        "exp(-(x - loc)/scale) / (scale * (1 + exp(-(x - loc)/scale))^2)", R, _LOCATION
    ),
    "lognormal": _Member(
        "exp(-(log(x) - mu)^2 / (2*sigma^2)) / (sqrt(2*pi) * sigma * x)", P, {"mu": R, "sigma": P}
    ),
    "multivariate-normal": _Sized(_multivariate_normal, 2, range(1, 6), lambda d: d * (d + 3) // 2),
    "negative-binomial": _Member(
        "gamma(x + r) / (gamma(r) * factorial(x)) * p^r * (1 - p)^x", "counts", {"r": P, "p": UNIT}
    ),
    "normal": _Member(
        "exp(-(x - mu)^2 / (2*sigma^2)) / (sqrt(2*pi) * sigma)", R, {"mu": R, "sigma": P}
    ),
    "pareto": _Member(
        "shape * minimum^shape / x^(shape + 1)", "(minimum, oo)", {"shape": P}, (("minimum", 1),)
    ),
    "poisson": _Member("rate^x * exp(-rate) / factorial(x)", "counts", {"rate": P}),
    "rayleigh": _Member("x / sigma^2 * exp(-x^2 / (2*sigma^2))", P, {"sigma": P}),
    "student-t": _Member(
        "gamma((dof + 1)/2) / (gamma(dof/2) * sqrt(pi*dof) * scale)"
        " * (1 + ((x - loc)/scale)^2 / dof)^(-(dof + 1)/2)",
        R,
        _LOCATION | {"dof": P},
    ),
    "von-mises": _Member(
        "exp(kappa * cos(x - mu)) / (2*pi * besseli(0, kappa))",
        "circle",
        {"mu": "circle", "kappa": P},
    ),
    "weibull": _Member(
        "shape/scale * (x/scale)^(shape - 1) * exp(-(x/scale)^shape)", P, {"shape": P, "scale": P}
    ),
}


def list_families() -> list[str]:
    """Return the names that `get_family` knows."""
    return list(_FAMILIES)


def describe_families() -> list[dict[str, Any]]:
    """Return each family's density, parameters and options, without deriving any."""
    described = []
    for name, stored in _FAMILIES.items():
        sized = {"dimension": stored.default} if isinstance(stored, _Sized) else {}
        entry = stored.entry(stored.default) if isinstance(stored, _Sized) else stored
        keys = (key if isinstance(key, str) else ", ".join(key) for key in entry.parameters)
        parameters = dict(zip(keys, entry.parameters.values(), strict=True))
        options = dict(entry.constants) | sized
        described.append(
            {"name": name, "density": entry.density, "parameters": parameters, "options": options}
        )
    return described


def get_family(name: str, **options: Any) -> "Family":
    """Return a family of the catalogue.

    An option sets its ``dimension`` or one of its constants (``n``, ``minimum``), or fixes one of
    its parameters, as in ``get_family("student-t", dof=5)``.
    """
    if not isinstance(name, str) or name not in _FAMILIES:
        raise unknown_name("family", name, _FAMILIES)
    given = {option: value for option, value in options.items() if value is not None}
    for option, value in given.items():
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The option {option} of {name} must be a number, not {value!r}.")
    if isinstance(sized := _FAMILIES[name], _Sized):
        given.setdefault("dimension", sized.default)
    return _build(name, tuple(sorted(given.items())))


def resolve_family(family: "Family | str", width: int | None = None) -> "Family":
    """Return a Family as it is, or the named one whose points have ``width`` entries."""
    from geoclust.symbolic.family import Family

    if isinstance(family, Family):
        return family
    if not isinstance(family, str):
        raise InputError(f"family must be a name or a Family, not {family!r}.")
    sized = _FAMILIES.get(family)
    if width is None or not isinstance(sized, _Sized):
        return get_family(family)
    widths = [sized.width(dimension) for dimension in sized.allowed]
    if width not in widths:
        listed = ", ".join(map(str, widths[:3]))
        raise InputError(
            f"A point of {family} has {listed}, … or at most {widths[-1]} entries, not {width}."
        )
    return get_family(family, dimension=sized.allowed[widths.index(width)])


@functools.lru_cache(maxsize=128)
def _build(name: str, given: tuple[tuple[str, float], ...]) -> "Family":
    from geoclust.symbolic.family import Family

    entry, options = _FAMILIES[name], dict(given)
    if isinstance(entry, _Sized):
        dimension, allowed = options.pop("dimension"), entry.allowed
        if not isinstance(dimension, Integral) or dimension not in allowed:
            raise InputError(
                f"The dimension of {name} is a whole number from {allowed[0]} to {allowed[-1]}, "
                f"not {dimension!r}."
            )
        entry = entry.entry(int(dimension))
    constants = dict(entry.constants)
    fixable = {key: domain for key, domain in entry.parameters.items() if isinstance(key, str)}
    for option, value in options.items():
        if option not in constants | fixable:
            known = [*constants, *fixable, *(["dimension"] if entry is not _FAMILIES[name] else [])]
            raise unknown_name(f"option of {name}", option, known)
        domain = fixable.get(option, P)
        if (domain in (P, UNIT) and value <= 0) or (domain == UNIT and value >= 1):
            raise InputError(
                f"The option {option} of {name} is {value}, outside its domain: {domain}."
            )
    parameters = {key: domain for key, domain in entry.parameters.items() if key not in options}
    variables = {"x": entry.variables} if isinstance(entry.variables, str) else entry.variables
    return Family(entry.density, variables, parameters, constants | options, name)
