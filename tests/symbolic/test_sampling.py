import numpy as np
import pytest
from scipy import stats

import geoclust as gc


@pytest.mark.parametrize(
    ("name", "theta", "law"),
    [
        ("normal", [1e6, 1e-3], stats.norm(1e6, 1e-3)),
        ("cauchy", [-3, 20], stats.cauchy(-3, 20)),
        ("gamma", [0.05, 3], stats.gamma(0.05, scale=1 / 3)),
        ("beta", [0.5, 400], stats.beta(0.5, 400)),
        ("laplace", [2, 3], stats.laplace(2, 3)),
        ("pareto", [1.2], stats.pareto(1.2)),
        ("von-mises", [0, 2], stats.vonmises(2)),
        ("generalized-normal", [1, 2, 0.7], stats.gennorm(0.7, 1, 2)),
        ("generalized-gamma", [3, 2, 1.5], stats.gengamma(2, 1.5, scale=3)),
        ("truncated-normal", [-8, 2], stats.truncnorm(4, np.inf, -8, 2)),
    ],
)
def test_continuous_samples_follow_their_law(name, theta, law):
    assert stats.kstest(gc.get_family(name).sample(theta, 50_000, 0), law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("name", "theta", "cdf"),
    [
        ("poisson", [2.5], stats.poisson(2.5).cdf),
        ("poisson", [3e8], stats.poisson(3e8).cdf),
        ("geometric", [1e-7], stats.geom(1e-7).cdf),
        ("binomial", [0.9], stats.binom(10, 0.9).cdf),
        ("negative-binomial", [0.3, 0.01], stats.nbinom(0.3, 0.01).cdf),
        ("zero-inflated-poisson", [0.3, 9], lambda x: 0.3 + 0.7 * stats.poisson(9).cdf(x)),
        ("categorical", [0.2, 0, 0.8], lambda x: np.where(x < 2, 0.2, 1)),
    ],
)
def test_counts_follow_their_law(name, theta, cdf):
    values, counts = np.unique(gc.get_family(name).sample(theta, 50_000, 0), return_counts=True)
    assert (values % 1 == 0).all()
    assert abs(counts.cumsum() / 50_000 - cdf(values)).max() < 0.008


@pytest.mark.parametrize(
    "name",
    [
        "diagonal-normal",
        "dirichlet",
        "multinomial",
        "multivariate-normal",
        "von-mises-fisher",
        "wishart",
    ],
)
def test_samples_of_several_variables_lead_back_to_their_point(name):
    family = gc.get_family(name)
    (theta,) = family.random_points(np.random.default_rng(0), 1)
    fits = family.fit_many([family.sample(theta, 5000, 0)])
    assert (abs(fits[0] - theta) < 4 * fits.standard_errors[0]).all()
    assert fits.standard_errors.max() < 0.1


def test_sizes_and_seeds():
    normal, dirichlet = gc.get_family("normal"), gc.get_family("dirichlet")
    assert normal.sample([0, 1], (2, 5)).shape == (2, 5)
    assert [dirichlet.sample([1, 2, 3], n).shape for n in (0, 1, (2, 4))] == [
        (0, 3),
        (1, 3),
        (2, 4, 3),
    ]
    assert np.array_equal(normal.sample([0, 1], 5, 1), normal.sample({"sigma": 1, "mu": 0}, 5, 1))
    with pytest.raises(gc.InputError, match="size must be"):
        normal.sample([0, 1], 2.5)
