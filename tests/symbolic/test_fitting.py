import pickle

import numpy as np
import pytest
from scipy import optimize, special, stats

import geoclust as gc
from geoclust.kernels import use_threads
from geoclust.symbolic import FitError

# Each family as SciPy's distribution of our parameters, and a point to draw from.
SCIPY = {
    "bernoulli": (stats.bernoulli, [0.3]),
    "beta": (stats.beta, [0.6, 40]),
    "binomial": (lambda p: stats.binom(10, p), [0.9]),
    "cauchy": (stats.cauchy, [-3, 2]),
    "exponential": (lambda r: stats.expon(scale=1 / r), [4]),
    "gamma": (lambda k, r: stats.gamma(k, scale=1 / r), [2.5, 0.1]),
    "geometric": (stats.geom, [0.05]),
    "gumbel": (stats.gumbel_r, [5, 0.3]),
    "inverse-gamma": (lambda k, s: stats.invgamma(k, scale=s), [1.5, 20]),
    "inverse-gaussian": (lambda m, k: stats.invgauss(m / k, scale=k), [3, 0.5]),
    "laplace": (stats.laplace, [1, 3]),
    "logistic": (stats.logistic, [10, 2]),
    "lognormal": (lambda m, s: stats.lognorm(s, scale=np.exp(m)), [3, 2]),
    "negative-binomial": (stats.nbinom, [2.5, 0.1]),
    "normal": (stats.norm, [7, 0.2]),
    "pareto": (stats.pareto, [1.5]),
    "poisson": (stats.poisson, [30]),
    "rayleigh": (lambda s: stats.rayleigh(scale=s), [5]),
    "student-t": (lambda m, s, n: stats.t(n, m, s), [2, 3, 2.5]),
    "von-mises": (lambda m, k: stats.vonmises(k, m), [3, 5]),
    "weibull": (lambda k, s: stats.weibull_min(k, scale=s), [1.7, 30]),
}


def draw(name, size, seed=0):
    distribution, theta = SCIPY[name]
    return distribution(*theta).rvs(size, random_state=seed)


def log_likelihood(name, theta, x, censored):
    distribution = SCIPY[name][0](*theta)
    density = getattr(distribution, "logpmf", None) or distribution.logpdf
    return density(x[~censored]).sum() + distribution.logsf(x[censored]).sum()


def assert_is_maximum(name, x, censored):
    """A thousandth of a standard error either way must not raise SciPy's likelihood."""
    fits = gc.get_family(name).fit_many([x], censored=[censored])
    theta, best = fits[0], log_likelihood(name, fits[0], x, censored)
    assert best >= log_likelihood(name, SCIPY[name][1], x, censored) - 1e-10
    for move in np.diag(fits.standard_errors[0] / 1000):
        for moved in (theta + move, theta - move):
            assert log_likelihood(name, moved, x, censored) <= best + 1e-10


@pytest.mark.parametrize("name", SCIPY)
def test_a_fit_maximises_scipys_likelihood(name):
    assert_is_maximum(name, draw(name, 301), np.zeros(301, bool))


@pytest.mark.parametrize("name", sorted(SCIPY.keys() - {"bernoulli", "von-mises"}))
def test_a_censored_fit_maximises_scipys_likelihood(name):
    x, limit = draw(name, 200), draw(name, 200, seed=1)
    assert_is_maximum(name, np.minimum(x, limit), x > limit)


def test_heavy_censoring_at_one_time_gives_the_closed_form():
    x = np.minimum(stats.expon(scale=1000).rvs(2000, random_state=0), 10)
    rate = gc.get_family("exponential").fit(x, censored=x == 10)
    assert rate == pytest.approx([(x < 10).sum() / x.sum()], rel=1e-8)


@pytest.mark.parametrize("name", ["normal", "cauchy", "gumbel", "logistic", "laplace", "student-t"])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-30), (-3e40, 1e39), (1e9, 1), (5, 1e-8)])
def test_a_fit_follows_the_datas_location_and_scale(name, shift, scale):
    family, x = gc.get_family(name), draw(name, 101)
    loc, *rest = family.fit(shift + scale * x)
    moved_back = [(loc - shift) / scale, rest[0] / scale, *rest[1:]]
    assert moved_back == pytest.approx(family.fit(x), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "powers"), [("weibull", [0, 1]), ("gamma", [0, -1]), ("inverse-gaussian", [1, 1])]
)
@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_a_fit_on_the_half_line_follows_the_datas_scale(name, powers, scale):
    family, x = gc.get_family(name), draw(name, 100)
    np.testing.assert_allclose(family.fit(scale * x), family.fit(x) * scale ** np.array(powers))


@pytest.mark.parametrize("size", [2, 7, 100])
def test_laplaces_location_is_the_median(size):
    x = draw("laplace", size)
    fits = gc.get_family("laplace").fit_many([x])
    scale = np.abs(x - np.median(x)).mean()
    np.testing.assert_allclose(fits[0], [np.median(x), scale], rtol=1e-10)
    np.testing.assert_allclose(fits.standard_errors, scale / np.sqrt(size), rtol=1e-6)


def test_an_angle_is_fitted_across_the_cut():
    mu, kappa = gc.get_family("von-mises").fit([np.pi - 0.01, 0.03 - np.pi, 3 * np.pi + 0.01])
    assert mu == pytest.approx(0.01 - np.pi)
    assert special.i1e(kappa) / special.i0e(kappa) == pytest.approx(
        (1 + 2 * np.cos(0.02)) / 3, rel=1e-12
    )


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_multivariate_normal_gets_the_sample_moments(dimension):
    rng = np.random.default_rng(0)
    X = 1e3 + rng.normal(size=(50, dimension)) @ rng.normal(size=(dimension, dimension))
    X *= [1e-6, 1e6, 1][:dimension]
    expected = [*X.mean(axis=0), *np.cov(X.T, bias=True)[np.tril_indices(dimension)]]
    fitted = gc.get_family("multivariate-normal", dimension=dimension).fit(X)
    np.testing.assert_allclose(fitted, expected, rtol=1e-8)


def test_independent_coordinates_get_their_moments_and_standard_errors():
    X = np.random.default_rng(0).normal([1, 2, 3], [0.1, 1, 10], size=(5, 40, 3))
    fits = gc.get_family("diagonal-normal", dimension=3).fit_many(X)
    deviations = X.std(axis=1)
    np.testing.assert_allclose(fits, np.hstack([X.mean(axis=1), deviations]), rtol=1e-10)
    errors = np.hstack([deviations / np.sqrt(40), deviations / np.sqrt(80)])
    np.testing.assert_allclose(fits.standard_errors, errors, rtol=1e-5)


def test_categories_get_their_shares_with_the_last_one():
    fits = gc.get_family("categorical").fit_many([[0, 2, 2, 1, 2]])
    shares = np.array([0.2, 0.2, 0.6])
    np.testing.assert_allclose(fits[0], shares)
    np.testing.assert_allclose(fits.standard_errors[0], np.sqrt(shares * (1 - shares) / 5), 1e-5)


def test_a_dirichlet_fit_matches_the_mean_logarithms():
    X = np.random.default_rng(0).dirichlet([0.4, 3, 50], 100)
    a = gc.get_family("dirichlet").fit(X)
    np.testing.assert_allclose(special.psi(a) - special.psi(a.sum()), np.log(X).mean(axis=0))


def test_ragged_groups_give_the_same_fits_alone_together_and_on_any_threads():
    family, groups = gc.get_family("weibull"), [draw("weibull", 5 + k % 30, k) for k in range(300)]
    together = family.fit_many(groups).parameters
    with use_threads(1):
        assert np.array_equal(family.fit_many(groups).parameters, together)
    assert np.array_equal([family.fit(group) for group in groups[::50]], together[::50])


def test_one_error_names_every_failure_and_they_can_be_left_out():
    good = draw("gamma", 20)
    groups = [good, [2, 2, 2], [1, -1], [], good, [1, np.nan], [0, 1, 2], [5]]
    with pytest.raises(FitError, match="6 of 8 fits failed; pass drop_failed=True") as caught:
        gc.get_family("gamma").fit_many(groups)
    assert [*pickle.loads(pickle.dumps(caught.value)).failures] == [1, 2, 3, 5, 6, 7]
    assert "Group 2 has x = -1, outside the domain positive" in str(caught.value)
    fits = gc.get_family("gamma").fit_many(groups, drop_failed=True)
    assert fits.kept.tolist() == [0, 4]
    assert fits.parameters.shape == fits.standard_errors.shape == (2, 2)
    assert fits.status[:3] == ("converged", "boundary", "invalid data")


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("geometric", [1, 1, 1]),
        ("normal", [0.1, 0.1, 0.1]),
        ("laplace", [3.0]),
        ("weibull", [7, 7]),
        ("beta", [0.3] * 5),
        ("student-t", np.linspace(0, 1, 5000)),
        ("negative-binomial", [4, 5, 6] * 10),
        ("cauchy", [0, 0, 0, 1]),
    ],
)
def test_a_likelihood_without_a_maximum_is_a_boundary(name, x):
    with pytest.raises(FitError, match="boundary"):
        gc.get_family(name).fit(x)


@pytest.mark.parametrize(
    ("name", "x", "censored", "message"),
    [
        ("poisson", [1, 2.5], None, "x = 2.5, outside"),
        ("dirichlet", [[0.5, 0.5, 0.5]], None, "outside the domain simplex"),
        ("dirichlet", [0.5, 0.5], None, r"shape \(n, 3\)"),
        ("normal", ["a", "b"], None, "real numbers"),
        ("normal", [1, 2], [True], "one flag for each"),
        ("normal", [1, 2], [0, 2], "true or false"),
        ("normal", [1, 2], [1, 1], "only censored"),
        ("von-mises", [1, 2], [0, 1], "not an angle"),
    ],
)
def test_bad_samples_are_refused_with_the_cause(name, x, censored, message):
    with pytest.raises(gc.InputError, match=message):
        gc.get_family(name).fit(x, censored)


def profile_of_generalised_gamma(x, power):
    """The best log-likelihood for a fixed power, at which x**power is gamma."""
    logs = np.log(x) - np.log(x).mean()
    gap = special.logsumexp(power * logs) - np.log(len(x))
    k = np.exp(optimize.brentq(lambda u: u - special.psi(np.exp(u)) - gap, -30, 25))
    return (
        len(x) * (np.log(power) + k * (np.log(k) - gap - 1) - special.gammaln(k)) - np.log(x).sum()
    )


def test_small_generalised_gamma_samples_are_fitted_or_truly_have_no_maximum():
    family = gc.Family(
        "p * (x/a)^d * exp(-(x/a)^p) / (x * gamma(d/p))",
        {"x": "positive"},
        {"a": "positive", "d": "positive", "p": "positive"},
    )
    groups = stats.gengamma(2, 1.5, scale=3).rvs((60, 50), random_state=0)
    fits = family.fit_many(groups, drop_failed=True)
    powers = np.geomspace(0.03, 300, 40)
    profiles = np.array([[profile_of_generalised_gamma(x, p) for p in powers] for x in groups])
    for group, (a, d, p) in zip(fits.kept, fits.parameters, strict=True):
        assert (
            stats.gengamma(d / p, p, scale=a).logpdf(groups[group]).sum()
            > profiles[group].max() - 1e-8
        )
    assert {fits.status[group] for group in fits.failures} == {"boundary"}
    assert {profiles[group].argmax() for group in fits.failures} <= {0, len(powers) - 1}
