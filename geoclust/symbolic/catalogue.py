"""Well-known families, given by their densities alone."""

import bisect
import functools
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from geoclust.errors import InputError, unknown_name
from geoclust.symbolic.naming import numbered, triangle_names

if TYPE_CHECKING:
    from geoclust.symbolic.family import Family

R, P, UNIT, MATRIX = "real", "positive", "(0, 1)", "positive-definite"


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
    direct: str = ""
    """The class in `direct` that serves it, if one does."""
    derivable: int = 0
    """The highest dimension in which its tensors can then be had."""


def _diagonal_normal(dimension: int) -> _Member:
    x, mu, sigma = (numbered(letter, dimension) for letter in ("x", "mu", "sigma"))
    factors = (
        f"(exp(-({a} - {m})^2 / (2*{s}^2)) / (sqrt(2*pi) * {s}))"
        for a, m, s in zip(x, mu, sigma, strict=True)
    )
    return _Member(" * ".join(factors), {x: R}, {mu: R, sigma: P})


def _symmetric(prefix: str, dimension: int) -> tuple[tuple[str, ...], Any]:
    """Return the names of a matrix's lower triangle, and the matrix of their symbols."""
    import numpy as np
    import sympy

    from geoclust.kernels import from_triangles

    names = triangle_names(prefix, dimension)
    return names, sympy.Matrix(from_triangles(np.array(sympy.symbols(names))))


def _multivariate_normal(dimension: int) -> _Member:
    x, mu = numbered("x", dimension), numbered("mu", dimension)
    triangle, cov = _symmetric("cov", dimension)
    adjugate, determinant = cov.to_DM().adj_det()
    det = adjugate.domain.to_sympy(determinant)
    square = " + ".join(
        f"({entry}) * ({x[i]} - {mu[i]}) * ({x[j]} - {mu[j]})"
        for (i, j), entry in adjugate.to_Matrix().todok().items()
    )
    density = f"exp(-({square}) / (2*({det}))) / sqrt((2*pi)^{dimension} * ({det}))"
    return _Member(density, {x: R}, {mu: R, triangle: MATRIX})


def _wishart(dimension: int) -> _Member:
    (x, X), (v, V), d = _symmetric("x", dimension), _symmetric("scale", dimension), dimension
    gammas = " * ".join(f"gamma((dof - {i})/2)" for i in range(d))
    density = (
        f"({X.det()})^((dof - {d + 1})/2) * exp(-({(V.adjugate() * X).trace()}) / (2*({V.det()})))"
        f" / (2^(dof*{d}/2) * ({V.det()})^(dof/2) * pi^({math.comb(d, 2)}/2) * {gammas})"
    )
    return _Member(density, {x: MATRIX}, {"dof": f"({d - 1}, oo)", v: MATRIX})


def _multinomial(dimension: int) -> _Member:
    x, p = numbered("x", dimension - 1), numbered("p", dimension)
    counts = *x, f"(n - {' - '.join(x)})"
    left = [" - ".join(("n", *x[:i])) for i in range(len(x))]
    ways = (f"binomial({rest}, {count})" for rest, count in zip(left, x, strict=True))
    powers = (f"{pi}^{count}" for pi, count in zip(p, counts, strict=True))
    density = f"Piecewise(({' * '.join((*ways, *powers))}, {counts[-1]} >= 0), (0, True))"
    return _Member(density, {x: "0..n"}, {p: "simplex"}, (("n", 10),))


def _dirichlet(dimension: int) -> _Member:
    x, a = numbered("x", dimension), numbered("a", dimension)
    factors = (f"{xi}^({ai} - 1) / gamma({ai})" for xi, ai in zip(x, a, strict=True))
    return _Member(f"gamma({' + '.join(a)}) * {' * '.join(factors)}", {x: "simplex"}, {a: P})


def _categorical(dimension: int) -> _Member:
    p = numbered("p", dimension)
    factors = (f"{name}^KroneckerDelta(x, {i})" for i, name in enumerate(p))
    return _Member(" * ".join(factors), f"0..{dimension - 1}", {p: "simplex"})


_LOCATION = {"loc": R, "scale": P}
_KAPPA = "sqrt(k1^2 + k2^2 + k3^2)"
_T = "(1 + shape*(x - loc)/scale)"
_FAMILIES: dict[str, _Member | _Sized] = {
    "bernoulli": _Member("p^x * (1 - p)^(1 - x)", "0..1", {"p": UNIT}),
    "beta": _Member("x^(a - 1) * (1 - x)^(b - 1) / beta(a, b)", UNIT, {"a": P, "b": P}),
    "binomial": _Member(
        "binomial(n, x) * p^x * (1 - p)^(n - x)", "0..n", {"p": UNIT}, (("n", 10),)
    ),
    "categorical": _Sized(_categorical, 3, range(2, 1_000_001), lambda d: d, "Categorical", 512),
    "cauchy": _Member("1 / (pi * scale * (1 + ((x - loc)/scale)^2))", R, _LOCATION),
    "diagonal-normal": _Sized(_diagonal_normal, 2, range(1, 1001), lambda d: 2 * d),
    "dirichlet": _Sized(_dirichlet, 3, range(2, 101), lambda d: d),
    "exponential": _Member("rate * exp(-rate*x)", P, {"rate": P}),
    "gamma": _Member(
        "rate^shape * x^(shape - 1) * exp(-rate*x) / gamma(shape)", P, {"shape": P, "rate": P}
    ),
    "generalized-gamma": _Member(
        "power/scale * (x/scale)^(shape*power - 1) * exp(-(x/scale)^power) / gamma(shape)",
        P,
        {"scale": P, "shape": P, "power": P},
    ),
    "generalized-normal": _Member(
        "shape / (2*scale*gamma(1/shape)) * exp(-abs((x - loc)/scale)^shape)",
        R,
        _LOCATION | {"shape": "(1/2, oo)"},
    ),
    "generalized-pareto": _Member(
        "Piecewise(((1 + shape*x/scale)^(-1/shape - 1) / scale, 1 + shape*x/scale > 0), (0, True))",
        P,
        {"scale": P, "shape": "(-1/2, oo)"},
    ),
    "geometric": _Member("p * (1 - p)^(x - 1)", "1..oo", {"p": UNIT}),
    "gev": _Member(
        f"Piecewise(({_T}^(-1/shape - 1) * exp(-{_T}^(-1/shape)) / scale, {_T} > 0), (0, True))",
        R,
        _LOCATION | {"shape": "(-1/2, oo)"},
    ),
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
    "multinomial": _Sized(_multinomial, 3, range(2, 1_000_001), lambda d: d, "Multinomial", 4),
    "multivariate-normal": _Sized(
        _multivariate_normal, 2, range(1, 501), lambda d: d * (d + 3) // 2, "Normal", 5
    ),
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
    "truncated-normal": _Member(
        "sqrt(2/pi) * exp(-(x - mu)^2 / (2*sigma^2))"
        " / (sigma * erfc((lower - mu) / (sqrt(2)*sigma)))",
        "(lower, oo)",
        {"mu": R, "sigma": P},
        (("lower", 0),),
    ),
    "von-mises": _Member(
        "exp(kappa * cos(x - mu)) / (2*pi * besseli(0, kappa))",
        "circle",
        {"mu": "circle", "kappa": P},
    ),
    "von-mises-fisher": _Member(
        f"exp(sin(polar)*(k1*cos(azimuth) + k2*sin(azimuth)) + k3*cos(polar) - {_KAPPA})"
        f" * sin(polar) * {_KAPPA} / (2*pi * (1 - exp(-2*{_KAPPA})))",
        {"polar": "(0, pi)", "azimuth": "circle"},
        {("k1", "k2", "k3"): R},
    ),
    "weibull": _Member(
        "shape/scale * (x/scale)^(shape - 1) * exp(-(x/scale)^shape)", P, {"shape": P, "scale": P}
    ),
    "wishart": _Sized(_wishart, 2, range(1, 4), lambda d: 1 + d * (d + 1) // 2),
    "zero-inflated-poisson": _Member(
        "zero_share*KroneckerDelta(x, 0) + (1 - zero_share) * rate^x * exp(-rate) / factorial(x)",
        "counts",
        {"zero_share": UNIT, "rate": P},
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
    allowed = sized.allowed
    dimension = allowed[min(bisect.bisect_left(allowed, width, key=sized.width), len(allowed) - 1)]
    if sized.width(dimension) != width:
        listed, most = ", ".join(str(sized.width(d)) for d in allowed[:3]), sized.width(allowed[-1])
        raise InputError(
            f"A point of {family} has {listed}, … or at most {most:,} entries, not {width:,}."
        )
    return get_family(family, dimension=dimension)


@functools.lru_cache(maxsize=128)
def _build(name: str, given: tuple[tuple[str, float], ...]) -> "Family":
    sized, options = _FAMILIES[name], dict(given)
    if not isinstance(sized, _Sized):
        return _derived(name, sized, options)
    dimension, allowed = options.pop("dimension"), sized.allowed
    if not isinstance(dimension, Integral) or dimension not in allowed:
        raise InputError(
            f"The dimension of {name} is a whole number from {allowed[0]} to {allowed[-1]:,}, "
            f"not {dimension!r}."
        )

    def derive() -> "Family":
        if sized.direct and dimension > sized.derivable:
            raise InputError(
                f"The formulas of {name}, which α-geodesics need too, can be derived up to the "
                f"dimension {sized.derivable}, not {dimension}. fisher-rao needs none."
            )
        return _derived(name, sized.entry(int(dimension)), options)

    constants = dict(sized.entry(allowed[0]).constants) if sized.direct else {}
    if not (sized.direct and options.keys() <= constants.keys()):
        return derive()
    from geoclust.symbolic import direct

    for option, value in options.items():
        if value % 1 or value < 1:
            raise InputError(f"The option {option} of {name} must be a positive whole number.")
    restore = functools.partial(get_family, name, **dict(given))
    kind: type[direct.Direct] = getattr(direct, sized.direct)
    return kind(name, int(dimension), constants | options, derive, restore)


def _derived(name: str, entry: _Member, options: dict[str, float]) -> "Family":
    from geoclust.symbolic.domains import declare
    from geoclust.symbolic.family import Family

    constants = dict(entry.constants)
    fixable = {key: domain for key, domain in entry.parameters.items() if isinstance(key, str)}
    for option, value in options.items():
        if option not in constants | fixable:
            known = [*constants, *fixable, *(["dimension"] if entry is not _FAMILIES[name] else [])]
            raise unknown_name(f"option of {name}", option, known)
        domain = fixable.get(option, P if constants.get(option, 1) > 0 else R)
        lower, upper = declare({option: domain}, "parameters", {}, {})[0].domain.bounds
        if domain != "circle" and not lower < value < upper:
            raise InputError(
                f"The option {option} of {name} is {value}, outside its domain: {domain}."
            )
    parameters = {key: domain for key, domain in entry.parameters.items() if key not in options}
    variables = {"x": entry.variables} if isinstance(entry.variables, str) else entry.variables
    return Family(entry.density, variables, parameters, constants | options, name)
