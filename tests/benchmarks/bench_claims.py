"""Fitting samples, and checking derivations and metrics."""

import numpy as np
from scipy import stats

import geoclust as gc
from tests.benchmarks.harness import Row, once, peak_memory, timed

# For each family: SciPy's distribution, its arguments to draw with, those held fixed in its fit,
# and its fitted arguments as our parameters.
FAMILIES = {
    "beta": (stats.beta, (2, 5), {"floc": 0, "fscale": 1}, lambda a, b, *_: (a, b)),
    "gamma": (stats.gamma, (2.5, 0, 7), {"floc": 0}, lambda k, _, s: (k, 1 / s)),
    "normal": (stats.norm, (3, 2), {}, lambda *theta: theta),
    "laplace": (stats.laplace, (3, 2), {}, lambda *theta: theta),
    "weibull": (stats.weibull_min, (1.7, 0, 30), {"floc": 0}, lambda k, _, s: (k, s)),
    "student-t": (stats.t, (2, 1, 3), {}, lambda n, m, s: (m, s, n)),
}
SCIPY_GROUPS = 20


def agreement(ours, theirs):
    gap = np.max(np.abs(np.divide(ours, theirs) - 1))
    assert gap < 0.01
    return f"agree to {gap:.0e}"


def fit_rows(name, groups, size, single):
    distribution, arguments, fixed, convert = FAMILIES[name]
    family = gc.get_family(name)
    X = distribution.rvs(*arguments, size=(groups, size), random_state=11)
    ours, fits = timed(lambda: family.fit_many(X, drop_failed=True), 0.1)
    some = X[fits.kept[:SCIPY_GROUPS]]
    theirs, expected = timed(lambda: [convert(*distribution.fit(x, **fixed)) for x in some], 0.05)
    each, note = theirs / len(some), agreement(fits[: len(some)], expected)
    peak = peak_memory(lambda: family.fit_many(X, drop_failed=True))
    job = f"fit_many, {groups:,} {name} samples of {size:,}"
    yield Row(job, ours, "scipy.stats", each * groups, 2, f"{note}; SciPy on {len(some)}", peak)
    if single:
        ours, _ = timed(lambda: family.fit(some[0]), 0.1)
        yield Row(f"fit, one {name} sample of {size:,}", ours, "scipy.stats", each)


def censored_row(groups):
    life = stats.weibull_min.rvs(1.7, 0, 30, size=(groups, 100), random_state=12)
    limit = np.random.default_rng(12).uniform(10, 70, life.shape)
    X, flags = np.minimum(life, limit), life > limit
    ours, fits = timed(lambda: gc.get_family("weibull").fit_many(X, censored=flags), 0.1)
    sample = stats.CensoredData.right_censored(X[0], flags[0])
    each, (shape, _, scale) = timed(lambda: stats.weibull_min.fit(sample, floc=0), 0.1)
    job = f"fit_many, {groups} censored weibull samples of 100"
    return Row(job, ours, "scipy.stats", each * groups, 2, agreement(fits[0], (shape, scale)))


def check_rows():
    gamma, normal = gc.get_family("gamma"), gc.get_family("normal")
    metric = [["trigamma(shape)", "-1/rate"], ["-1/rate", "shape/rate^2"]]
    distance = "sqrt(2)*acosh(1 + ((mu1 - mu2)^2/2 + (sigma1 - sigma2)^2) / (2*sigma1*sigma2))"
    checks = {
        "verify, gamma's identities": gamma.verify,
        "verify, gamma's metric": lambda: gamma.verify(fisher_metric=metric),
        "verify, gamma's symbols": lambda: gamma.verify(
            christoffel=gamma.christoffel(0.7), alpha=0.7
        ),
        "verify, the normal's distance": lambda: normal.verify(distance=distance),
        "check_metric, euclidean": lambda: gc.check_metric("euclidean"),
    }
    for job, check in checks.items():
        seconds, report = once(check)
        assert report.passed
        yield Row(job, seconds, note="first call")


def rows(quick):
    for name in ["beta"] if quick else FAMILIES:
        yield from fit_rows(name, 5 if quick else 2000, 100, single=True)
    if not quick:
        yield from fit_rows("beta", 20_000, 64, single=False)
        yield from fit_rows("gamma", 10, 12, single=True)
        yield from fit_rows("weibull", 2, 100_000, single=True)
    yield censored_row(2 if quick else 200)
    yield from check_rows()
