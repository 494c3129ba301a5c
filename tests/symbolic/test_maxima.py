"""A fit is the highest interior maximum, on samples that once hid it or were refused."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import geoclust as gc
from geoclust.symbolic import FitError
from tests.reference import maxima

POSITIVE = "positive"
GENERALISED_NORMAL = "b/(2*s*gamma(1/b)) * exp(-(abs(x - m)/s)^b)"


@pytest.mark.parametrize(("name", "censored"), maxima.cases())
def test_no_fit_is_lower_than_a_multi_start_search_or_missing(name, censored):
    verdicts, _, _ = maxima.compare(name, 4, 25, censored, seed=1, with_scipy=not censored)
    assert {*verdicts} <= {"agreed", "no maximum"}
    assert "agreed" in verdicts


@pytest.mark.parametrize("seed", range(20, 30))
def test_the_skew_normals_shape_0_is_not_taken_for_a_maximum(seed):
    x = stats.skewnorm.rvs(4, size=50, random_state=seed)
    a, m, s = stats.skewnorm.fit(x)
    fits = maxima.family_of("skew-normal").fit_many([x], drop_failed=True)
    if a > 1e3:
        assert fits.status == ("boundary",)
    else:
        assert fits[0] == pytest.approx([m, s, a], rel=1e-3, abs=1e-4)


def test_a_maximum_with_singular_information_is_confirmed():
    """A symmetric sample with light tails is most likely at shape 0, by a quartic term."""
    x = stats.norm.ppf(np.linspace(0.01, 0.99, 50))
    assert maxima.family_of("skew-normal").fit(x) == pytest.approx([0, x.std(), 0], abs=1e-3)


def test_an_inflection_in_one_parameter_is_passed():
    family = gc.Family("exp(-(x - t^3)^2/2)/sqrt(2*pi)", {"x": "real"}, {"t": "real"})
    assert family.fit([-7, -9]) == pytest.approx([-2])


def test_a_mixture_is_not_lost_to_a_spike_and_beats_the_truth():
    family = gc.Family(
        "(w*exp(-(x - a)^2/(2*s^2))/s + (1 - w)*exp(-(x - b)^2/2)) / sqrt(2*pi)",
        {"x": "real"},
        {"w": "(0, 1)", "a": "real", "s": POSITIVE, "b": "real"},
    )
    X = np.random.default_rng(0).normal([0] * 15 + [5] * 25, size=(10, 40)).round(1)
    for x, fitted in zip(X, family.fit_many(X).parameters, strict=True):
        assert np.log(family.pdf(x, fitted) / family.pdf(x, [15 / 40, 0, 1, 5])).sum() > 0
        assert fitted[2] > 0.1


@pytest.mark.parametrize("unit", 10.0 ** np.arange(-9, 10))
def test_a_censored_exponential_is_events_over_exposure_in_any_unit(unit):
    rate = gc.get_family("exponential").fit(unit * np.array([100, 200, 300, 5]), [0, 0, 0, 1])
    assert rate * unit == pytest.approx([3 / 605], rel=1e-8)


def test_censored_weibull_samples_solve_the_likelihood_equation():
    rng = np.random.default_rng(0)
    lives, limits = 10 ** rng.uniform(-3, 6, (100, 1)) * rng.weibull(1.5, (2, 100, 30))
    X, flags = np.minimum(lives, limits), lives > limits
    fits = gc.get_family("weibull").fit_many(X, flags)
    for x, lost, (k, scale) in zip(X, flags, fits.parameters, strict=True):
        z = x / scale
        assert (z**k).sum() == pytest.approx((~lost).sum(), rel=1e-6)
        assert np.average(np.log(z), weights=z**k) - np.log(z[~lost]).mean() == pytest.approx(1 / k)


@pytest.mark.parametrize("mean", [3, 1e3, 1e6, 1e9])
def test_censored_counts_of_any_size_give_the_closed_form(mean):
    lives, limits = np.random.default_rng(0).geometric(1 / mean, (2, 40))
    x, lost = np.minimum(lives, limits), lives > limits
    assert gc.get_family("geometric").fit(x, lost) * x.sum() == pytest.approx([(~lost).sum()])


def test_a_censored_tail_keeps_the_mass_that_rounds_to_the_end_of_the_domain():
    """Under b (1 − x)^(b − 1), −log(1 − x) is exponential with rate b."""
    times = np.minimum(np.random.default_rng(0).exponential(20, 50), 5)
    b = gc.get_family("beta", a=1).fit(-np.expm1(-times), times == 5)
    assert b == pytest.approx([(times < 5).sum() / times.sum()])


def test_a_kink_inside_the_censored_tails_is_located():
    x = [0.47, 0.958, 0.885, 1.505, 1.395, 1.237, 1.19, 1.073, 0.308, 1.98, 1.511, 1.364]
    x, lost = np.array(x), ~np.isin(np.arange(12), [1, 10])

    def cost(theta):
        law = stats.laplace
        return -law.logpdf(x[~lost], *theta).sum() - law.logsf(x[lost], *theta).sum()

    best = optimize.minimize(cost, [1.8, 0.4], method="Nelder-Mead", tol=1e-9)
    assert gc.get_family("laplace").fit(x, lost) == pytest.approx(best.x, rel=1e-4)


@pytest.mark.parametrize(("domain", "factor"), [("real", 1), (POSITIVE, 2)])
@pytest.mark.parametrize("zeros", [1, 5])
def test_exact_zeros_are_fitted_where_the_density_is_finite(domain, factor, zeros):
    density = f"{factor}*{GENERALISED_NORMAL}"
    family = gc.Family(density, {"x": domain}, {"s": POSITIVE, "b": POSITIVE}, {"m": 0})
    x = np.r_[np.zeros(zeros), stats.gennorm.rvs(1.5, size=100, random_state=0)]
    b, _, s = stats.gennorm.fit(x, floc=0)
    assert family.fit(x if factor == 1 else abs(x)) == pytest.approx([s, b], rel=1e-3)


def test_a_count_of_zero_may_be_raised_to_a_parameter():
    family = gc.Family("q^(x^b) - q^((x + 1)^b)", {"x": "counts"}, {"q": "(0, 1)", "b": POSITIVE})
    x = np.floor(3 * np.random.default_rng(0).weibull(1.3, 80))

    def cost(theta):
        return -np.log(theta[0] ** x ** theta[1] - theta[0] ** (x + 1) ** theta[1]).sum()

    best = optimize.minimize(cost, [0.8, 1.3], method="Nelder-Mead", tol=1e-9)
    assert (x == 0).any()
    assert family.fit(x) == pytest.approx(best.x, rel=1e-5)


@pytest.mark.parametrize("name", ["weibull", "gamma", "lognormal", "inverse-gamma"])
def test_a_zero_is_refused_where_the_density_is_not_finite_and_positive(name):
    with pytest.raises(FitError, match="x = 0, where the density is 0 or infinite"):
        gc.get_family(name).fit([0, 1, 2, 3])


@pytest.mark.parametrize("shape", [0.45, 0.7])
def test_a_cusp_is_put_on_the_best_observation(shape):
    family = gc.Family(
        GENERALISED_NORMAL, {"x": "real"}, {"m": "real", "s": POSITIVE, "b": POSITIVE}
    )
    X = stats.gennorm.rvs(shape, size=(5, 100), random_state=1)
    for x, (m, _, b) in zip(X, family.fit_many(X).parameters, strict=True):
        assert m == pytest.approx(x[(abs(x - x[:, None]) ** b).sum(axis=1).argmin()], abs=1e-9)


def test_angles_beyond_two_turns_need_their_unit():
    family, x = gc.get_family("von-mises"), np.array([350, 355, 5, 10, 30])
    for fit, sample in ((family.fit, x), (family.fit_many, [[1, 2], -x])):
        with pytest.raises(gc.InputError, match=r"355.*degrees=True or --degrees"):
            fit(sample)
    for degrees, angles in ((True, np.radians(x)), (False, x)):
        resultant = np.exp(1j * angles).mean()
        mu, kappa = family.fit(x, degrees=degrees)
        assert mu == pytest.approx(np.angle(resultant))
        assert special.i1e(kappa) / special.i0e(kappa) == pytest.approx(abs(resultant))
        assert family.fit_many([x], degrees=degrees)[0] == pytest.approx([mu, kappa])


def test_only_angles_are_read_as_degrees():
    family = gc.Family(
        "r*exp(-r*v) * exp(2*cos(x - mu)) / (2*pi*besseli(0, 2))",
        {"v": POSITIVE, "x": "circle"},
        {"r": POSITIVE, "mu": "circle"},
    )
    assert family.fit([[100, 80], [300, 100]], degrees=True) == pytest.approx([1 / 200, np.pi / 2])
    with pytest.raises(gc.InputError, match="needs a family of angles"):
        gc.get_family("normal").fit([1, 2], degrees=True)
    with pytest.raises(gc.InputError, match="True, False or None"):
        family.fit([[1, 2]], degrees="no")


@pytest.mark.parametrize("sizes", [(10, 9, 12), (14, 5, 12)])
def test_a_heavy_tailed_location_of_fixed_width_finds_the_best_cluster(sizes):
    x = np.random.default_rng(0).normal(np.repeat([0, 30, 60], sizes))
    grid = np.linspace(-5, 65, 7001)
    best = grid[stats.cauchy.logpdf(x, grid[:, None]).sum(axis=1).argmax()]
    assert gc.get_family("cauchy", scale=1).fit(x) == pytest.approx([best], abs=0.01)


def test_a_level_ridge_is_no_fit():
    """The Cauchy likelihood of two values is the same all along the half circle between them."""
    with pytest.raises(FitError, match="does not determine"):
        gc.get_family("cauchy").fit([1, 2])


@pytest.mark.parametrize("name", ["normal", "weibull", "gamma", "logistic"])
def test_values_censored_far_below_a_narrow_peak_change_nothing(name):
    family, x = gc.get_family(name), [1000, 1001, 1002.5]
    fitted = family.fit([*x, 1, 2, 3], [0, 0, 0, 1, 1, 1])
    assert fitted == pytest.approx(family.fit(x), rel=1e-5)


@pytest.mark.parametrize("shape", [0.02, 0.003])
def test_a_censored_tail_keeps_the_mass_beyond_the_largest_number(shape):
    logs = np.minimum(np.random.default_rng(0).exponential(1 / shape, 100), 20)
    fitted = gc.get_family("pareto").fit(np.exp(logs), logs == 20)
    assert fitted == pytest.approx([(logs < 20).sum() / logs.sum()])


def test_a_tail_that_cannot_be_reached_is_an_error():
    family = gc.Family("k/(1 + x)^(k + 1)", {"x": POSITIVE}, {"k": POSITIVE})
    logs = np.minimum(np.random.default_rng(0).exponential(70, 100), 20)
    with pytest.raises(FitError):
        family.fit(np.expm1(logs), logs == 20)


def test_a_narrow_peak_with_very_heavy_censored_tails_is_found():
    x = np.array([-103, -254, -38.97, -61.5, -323, -12.5, -89.6, -39.98, -101, -69, -50.6, -1064])
    lost = np.array([1, 1, 0, 0, 0, 1, 1, 0, 1, 0, 1, 0], bool)

    def cost(theta):
        law = np.roll(theta, 1)
        return -stats.t.logpdf(x[~lost], *law).sum() - np.log(stats.t.sf(x[lost], *law)).sum()

    best = optimize.minimize(cost, [-39.6, 1.2, 0.24], method="Nelder-Mead", tol=1e-8)
    assert gc.get_family("student-t").fit(x, lost) == pytest.approx(best.x, rel=1e-4)
