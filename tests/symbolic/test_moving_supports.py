import pickle

import numpy as np
import pytest
import sympy
from scipy import stats
from scipy.special import polygamma

import geoclust as gc
from geoclust.symbolic import FitError

R, P = "real", "positive"
GEV_AT = {
    (10, 2, 0.2): [
        0.3194149743,
        -0.2198217579,
        0.2398735469,
        0.4628432215,
        -0.1215162434,
        1.7380192364,
    ],
    (0, 1, 0): [1, -0.4227843351, 0.4118403304, 1.8236806608, 0.3324849071, 2.4236060551],
    (0, 1, -1e-12): [1, -0.4227843351, 0.4118403304, 1.8236806608, 0.3324849071, 2.4236060551],
}
Y, T = "((x - c)/s)", "(1 + k*(x - c)/s)"
# A density, its support, its parameters, SciPy's law, and a point.
LITERATURE = {
    "shifted lognormal": (
        "exp(-(log(x - c) - m)^2/(2*s^2)) / (sqrt(2*pi)*s*(x - c))",
        "(c, oo)",
        {"c": R, "m": R, "s": P},
        lambda c, m, s: stats.lognorm(s, c, np.exp(m)),
        [3, 0.5, 0.6],
    ),
    "Pearson III": (
        f"{Y}^(k - 1) * exp(-{Y}) / (s*gamma(k))",
        "(c, oo)",
        {"c": R, "s": P, "k": "(2, oo)"},
        lambda c, s, k: stats.gamma(k, c, s),
        [-2, 1.5, 6],
    ),
    "reversed Weibull": (
        f"k/s * (-{Y})^(k - 1) * exp(-(-{Y})^k)",
        "(-oo, c)",
        {"c": R, "s": P, "k": "(2, oo)"},
        lambda c, s, k: stats.weibull_max(k, c, s),
        [100, 20, 5],
    ),
    "Fréchet": (
        f"k/s * {Y}^(-k - 1) * exp(-{Y}^(-k))",
        "(c, oo)",
        {"c": R, "s": P, "k": P},
        lambda c, s, k: stats.invweibull(k, c, s),
        [1, 2, 3],
    ),
    "raised cosine": (
        f"(1 + cos(pi*{Y})) / (2*s)",
        "(c - s, c + s)",
        {"c": R, "s": P},
        lambda c, s: stats.cosine(c, s / np.pi),
        [1, 2],
    ),
    "Lévy": (
        "sqrt(s/(2*pi)) * exp(-s/(2*(x - c))) / (x - c)^(3/2)",
        "(c, oo)",
        {"c": R, "s": P},
        stats.levy,
        [5, 2],
    ),
    "Dagum": (
        "a*p/x * (x/b)^(a*p) / (1 + (x/b)^a)^(p + 1)",
        P,
        {"a": P, "p": P, "b": P},
        lambda a, p, b: stats.burr(a, p, 0, b),
        [3, 0.8, 2],
    ),
    "Birnbaum–Saunders": (
        "(sqrt(x/b) + sqrt(b/x)) / (2*a*x*sqrt(2*pi)) * exp(-(x/b + b/x - 2)/(2*a^2))",
        P,
        {"a": P, "b": P},
        lambda a, b: stats.fatiguelife(a, 0, b),
        [0.5, 3],
    ),
    "exponentiated Weibull": (
        "a*k/s * (1 - exp(-(x/s)^k))^(a - 1) * exp(-(x/s)^k) * (x/s)^(k - 1)",
        P,
        {"a": P, "k": P, "s": P},
        lambda a, k, s: stats.exponweib(a, k, 0, s),
        [2, 1.5, 3],
    ),
    "generalised logistic": (
        f"k/s * exp(-{Y}) / (1 + exp(-{Y}))^(k + 1)",
        R,
        {"c": R, "s": P, "k": P},
        lambda c, s, k: stats.genlogistic(k, c, s),
        [1, 2, 1.7],
    ),
}


def information(law, theta):
    """Integrate the products of differences of SciPy's log density, over its quantiles."""
    steps, own = 1e-5 * np.eye(len(theta)), law(*theta)
    pairs = [(law(*theta + h), law(*theta - h)) for h in steps]
    levels, weights = np.polynomial.legendre.leggauss(400)
    u = np.sin(np.pi * (levels + 1) / 4) ** 2
    u, weights = (
        u**2 * (3 - 2 * u),
        weights * 6 * u * (1 - u) * np.pi / 4 * np.cos(np.pi * levels / 2),
    )
    x = own.ppf(u)
    with np.errstate(all="ignore"):
        scores = np.nan_to_num(
            [(a.logpdf(x) - b.logpdf(x)) / 2e-5 for a, b in pairs], posinf=0, neginf=0
        )
    return scores * weights @ scores.T


@pytest.mark.parametrize("theta", GEV_AT)
def test_the_gev_has_its_reference_metric_also_at_the_pole(theta):
    found = gc.get_family("gev").fisher_information(theta)[np.triu_indices(3)]
    assert found == pytest.approx(GEV_AT[theta], abs=1e-9)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((30, 8, 0.15), (34, 10, 0.25), 0.4703143235),
        ((30, 8, -0.1), (36, 7, 0.2), 1.0802790136),
        ((0, 1, 0), (1, 1.5, -0.2), 0.7955844063),
    ],
)
def test_reference_distances_of_the_gev(a, b, expected):
    assert gc.get_metric("fisher-rao", family="gev").distance(a, b) == pytest.approx(
        expected, rel=1e-8
    )


@pytest.mark.parametrize("shape", [-0.45, -0.2, -1e-10, 0, 1e-5, 0.7])
def test_densities_and_samples_of_extremes(shape):
    x = np.linspace(-5, 15, 41)
    for name, theta, law in [
        ("gev", [1, 2, shape], stats.genextreme(-shape, 1, 2)),
        ("generalized-pareto", [2, shape], stats.genpareto(shape, 0, 2)),
    ]:
        family = gc.get_family(name)
        assert family.pdf(x, theta) == pytest.approx(law.pdf(x), rel=1e-10, abs=1e-200)
        assert stats.kstest(family.sample(theta, 5000, 0), law.cdf).pvalue > 0.01
    expected = np.array([[1 + shape, 2], [2, 8]]) / (4 * (1 + shape) * (1 + 2 * shape))
    assert family.fisher_information(theta) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [-0.3, 0, 0.4])
@pytest.mark.parametrize(("loc", "scale"), [(0, 1), (1e6, 30), (-1e-3, 1e-5)])
def test_fits_of_the_gev_are_as_likely_as_scipys(shape, loc, scale):
    groups = stats.genextreme(-shape).rvs((8, 60), random_state=1)
    fits = gc.get_family("gev").fit_many(loc + scale * groups, drop_failed=True)
    assert all(stats.genextreme.fit(groups[g], -shape)[0] > 0.5 for g in fits.failures)
    for z, theta in zip(groups[fits.kept], fits, strict=True):
        ours = stats.genextreme.logpdf(z, -theta[2], (theta[0] - loc) / scale, theta[1] / scale)
        theirs = stats.genextreme.logpdf(z, *stats.genextreme.fit(z, -shape))
        assert ours.sum() >= theirs.sum() - 1e-6


def test_alpha_geodesics_of_the_gev_need_a_finite_skewness():
    metric = gc.get_metric("alpha-geodesic", family="gev", alpha=0.5)
    a, b = [0, 1, -0.1], [0.1, 1.1, 0.05]
    assert (
        1 < metric.distance(a, b) / gc.get_metric("fisher-rao", family="gev").distance(a, b) < 1.02
    )
    with pytest.raises(gc.GeoclustError):
        metric.distance([0, 1, -0.4], [0, 1, -0.45])


def test_bivariate_laws_have_closed_forms():
    mckay = gc.Family(
        "c^(a + b) * x^(a - 1) * (y - x)^(b - 1) * exp(-c*y) / (gamma(a)*gamma(b))",
        {"x": P, "y": "(x, oo)"},
        {"a": P, "b": P, "c": P},
    )
    freund = gc.Family(
        "Piecewise((a1*b2*exp(-b2*y - (a1 + a2 - b2)*x), x < y),"
        " (a2*b1*exp(-b1*x - (a1 + a2 - b1)*y), True))",
        {"x": P, "y": P},
        dict.fromkeys(["a1", "b1", "a2", "b2"], P),
    )
    assert (mckay.closed_form, freund.closed_form) == (True, True)
    at = dict(zip(freund.parameters, (2, 1, 3, 4), strict=True))
    assert freund.fisher_metric.subs(at) == sympy.diag(
        *map(sympy.Rational, ["1/10", "3/5", "1/15", "1/40"])
    )
    expected = [[polygamma(1, 2), 0, -0.25], [0, polygamma(1, 3), -0.25], [-0.25, -0.25, 5 / 16]]
    assert pickle.loads(pickle.dumps(mckay)).fisher_information([2, 3, 4]) == pytest.approx(
        np.array(expected)
    )
    assert mckay.pdf([[1, 0.5], [1, 2]], [1, 1, 1]) == pytest.approx([0, np.exp(-2)])
    x, gap = np.random.default_rng(0).gamma([[2], [3]], 1 / 4, (2, 20_000))
    assert mckay.fit(np.column_stack((x, x + gap))) == pytest.approx([2, 3, 4], rel=0.03)
    with pytest.raises(FitError):
        mckay.fit([[1, 2], [2, 3.5], [2, 1]])


@pytest.mark.parametrize("name", LITERATURE)
def test_densities_from_the_literature_are_derived_fitted_and_clustered(name):
    density, support, parameters, law, theta = LITERATURE[name]
    family, theta = gc.Family(density, {"x": support}, parameters), np.array(theta, float)
    expected = information(law, theta)
    scales = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert family.fisher_information(theta) / scales == pytest.approx(
        expected / scales, abs=5e-3 if "cos" in name else 1e-5
    )
    sample = law(*theta).rvs(1000, random_state=0)
    assert law(*family.fit(sample)).logpdf(sample).sum() >= law(*theta).logpdf(sample).sum()
    X = theta * np.random.default_rng(0).normal(1, 0.01, (20, len(theta)))
    X[::2] *= 1.4
    model = gc.FrechetKMeans(2, metric=gc.get_metric("fisher-rao", family=family), random_state=0)
    assert model.fit_predict(X).tolist() in ([0, 1] * 10, [1, 0] * 10)


@pytest.mark.parametrize(
    ("density", "support", "reason"),
    [
        ("1/s", "(c, c + s)", "jumps at a point that depends on"),
        (f"exp(-{Y})/s", "(c, oo)", "jumps at a point that depends on c"),
        (f"3*(1 - {Y}^2)/(4*s)", "(c - s, c + s)", "information of c is infinite"),
        (f"Piecewise(({Y}*exp(-{Y})/s, x > c), (0, True))", R, "information of c is infinite"),
    ],
)
def test_an_edge_at_which_the_density_is_too_high_is_refused(density, support, reason):
    with pytest.raises(gc.InputError, match=f"{reason}.*faster than linearly"):
        gc.Family(density, {"x": support}, {"c": R, "s": P})


def test_a_point_of_infinite_information_is_refused():
    density, support, parameters, _, _ = LITERATURE["Pearson III"]
    family = gc.Family(density, {"x": support}, parameters | {"k": P})
    assert family.fisher_information([0, 1, 2.5])[0, 0] == pytest.approx(2)
    with pytest.raises(gc.PointError, match="not finite"):
        gc.get_metric("fisher-rao", family=family).distance([0, 1, 3], [0, 1, 1.5])


def test_an_indicator_gives_a_support_too():
    family = gc.Family("Heaviside(x - c) * (x - c)^3 * exp(c - x) / 6", {"x": R}, {"c": R})
    assert family.fisher_information([5]) == pytest.approx(1 / 2)
