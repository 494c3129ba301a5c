"""Fits against SciPy and a multi-start search: ``python -m tests.reference.maxima [FAMILY ...]``.

The likelihoods are SciPy's, or written out here. Nelder and Mead's method runs on all samples and
starts at once, in coordinates u that are of order 1 near the truth.
"""

import contextlib
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import geoclust as gc

SIZES = (12, 25, 50, 100)
RANDOM_STARTS = 4
SKEW_NORMAL = "exp(-((x - m)/s)^2 / 2) * (1 + erf(a*(x - m)/(s*sqrt(2)))) / (s*sqrt(2*pi))"


class Law(NamedTuple):
    frozen: Callable
    """SciPy's distribution of our parameters."""
    kinds: str
    """For each parameter: l(ocation), r(eal), p(ositive) or u(nit interval)."""
    truth: Callable
    """Parameters, from a function that draws log-uniformly between two ends, and a scale."""
    scipy_fit: Callable | None = None
    """Our parameters, from SciPy's fit."""
    censorable: bool = True
    level: bool = False
    """Whether a maximum may be a level stretch, as between two middle observations."""


class SkewNormal:
    """SciPy's, whose tail probabilities would take one quadrature each."""

    def __init__(self, m, s, a):
        self.m, self.s, self.a = m, s, a

    def rvs(self, size, random_state):
        return stats.skewnorm.rvs(self.a, self.m, self.s, size=size, random_state=random_state)

    def logpdf(self, x):
        return stats.skewnorm.logpdf(x, self.a, self.m, self.s)

    def logsf(self, x):
        z = (x - self.m) / self.s
        return np.log(special.ndtr(-z) + 2 * special.owens_t(z, self.a))


class Categorical:
    """Three categories, by the odds of the first two against the last."""

    def __init__(self, first, second):
        self.p = [each / (first + second + 1) for each in (first, second, 1)]

    def rvs(self, size, random_state):
        return random_state.choice(3, size, p=self.p)

    def logpmf(self, x):
        return np.log(sum(p * (x == k) for k, p in enumerate(self.p)))

    def logsf(self, x):
        return np.log(sum(p * (x < k) for k, p in enumerate(self.p)))


class Dirichlet:
    def __init__(self, *a):
        self.a = a

    def rvs(self, size, random_state):
        return random_state.dirichlet(self.a, size)

    def logpdf(self, x):
        terms = ((a - 1) * np.log(x[..., k]) - special.gammaln(a) for k, a in enumerate(self.a))
        return special.gammaln(sum(self.a)) + sum(terms)


class Bivariate:
    """A normal x, and y that is normal about a line in x."""

    def __init__(self, mx, sx, my, sy, slope=0):
        self.x, self.y = stats.norm(mx, sx), lambda x: stats.norm(my + slope * (x - mx), sy)

    def rvs(self, size, random_state):
        x = self.x.rvs(size, random_state)
        return np.column_stack([x, self.y(x).rvs(size, random_state)])

    def logpdf(self, x):
        return self.x.logpdf(x[..., 0]) + self.y(x[..., 0]).logpdf(x[..., 1])


class Frozen:
    """A SciPy distribution with its arguments, which is much quicker to make than SciPy's own."""

    def __init__(self, law, *arguments, **options):
        self.rvs = lambda size, rng: law.rvs(*arguments, **options, size=size, random_state=rng)
        density = law.logpmf if isinstance(law, stats.rv_discrete) else law.logpdf
        self.logpdf = lambda x: density(x, *arguments, **options)
        if law is stats.nbinom:
            # Its logpmf loses half its digits at counts in the millions, and its pmf does not.
            self.logpdf = lambda x: np.log(law.pmf(x, *arguments))
        # SciPy's own logsf finds the median first, which takes longer than all the rest.
        self.logsf = lambda x: np.log(law.sf(x, *arguments, **options))


def located(law):
    return Law(lambda m, s: Frozen(law, m, s), "lp", lambda d, c: [c * (d(1, 20) - 5), c], law.fit)


def shaped(law, low, high):
    return Law(
        lambda k, s: Frozen(law, k, scale=s),
        "pp",
        lambda d, c: [d(low, high), c],
        lambda x: law.fit(x, floc=0)[::2],
    )


def share(draw):
    return [special.expit(np.log(draw(0.1, 10)))]


def pair(draw, c):
    return [c * draw(1, 9), c, -c * draw(1, 9), c * draw(0.1, 10)]


LAWS = {
    "bernoulli": Law(lambda p: Frozen(stats.bernoulli, p), "u", lambda d, c: share(d)),
    "beta": Law(
        lambda a, b: Frozen(stats.beta, a, b),
        "pp",
        lambda d, c: [d(0.3, 50), d(0.3, 50)],
        lambda x: stats.beta.fit(x, floc=0, fscale=1)[:2],
    ),
    "binomial": Law(lambda p: Frozen(stats.binom, 10, p), "u", lambda d, c: share(d)),
    "categorical": Law(Categorical, "pp", lambda d, c: [d(0.3, 3), d(0.3, 3)]),
    "cauchy": located(stats.cauchy),
    "diagonal-normal": Law(Bivariate, "lplp", pair, censorable=False),
    "dirichlet": Law(Dirichlet, "ppp", lambda d, c: [d(0.3, 50) for _ in "abc"], censorable=False),
    "exponential": Law(
        lambda r: Frozen(stats.expon, scale=1 / r),
        "p",
        lambda d, c: [1 / c],
        lambda x: [1 / stats.expon.fit(x, floc=0)[1]],
    ),
    "gamma": Law(
        lambda k, r: Frozen(stats.gamma, k, scale=1 / r),
        "pp",
        lambda d, c: [d(0.2, 100), 1 / c],
        lambda x: np.array(stats.gamma.fit(x, floc=0)[::2]) ** [1, -1],
    ),
    "geometric": Law(lambda p: Frozen(stats.geom, p), "u", lambda d, c: [1 / (1.2 + c)]),
    "gumbel": located(stats.gumbel_r),
    "inverse-gamma": shaped(stats.invgamma, 0.5, 50),
    "inverse-gaussian": Law(
        lambda m, k: Frozen(stats.invgauss, m / k, scale=k), "pp", lambda d, c: [c, c * d(0.1, 50)]
    ),
    "laplace": located(stats.laplace)._replace(level=True),
    "logistic": located(stats.logistic),
    "lognormal": Law(
        lambda m, s: Frozen(stats.lognorm, s, scale=np.exp(m)),
        "lp",
        lambda d, c: [np.log(c), d(0.05, 3)],
    ),
    "multivariate-normal": Law(
        Bivariate, "lplpr", lambda d, c: [*pair(d, c), d(0.1, 3)], censorable=False
    ),
    "negative-binomial": Law(
        lambda r, p: Frozen(stats.nbinom, r, p), "pu", lambda d, c: [d(0.5, 20), 1 / (1.5 + c)]
    ),
    "normal": located(stats.norm),
    "pareto": Law(lambda k: Frozen(stats.pareto, k), "p", lambda d, c: [d(0.2, 20)]),
    "poisson": Law(lambda r: Frozen(stats.poisson, r), "p", lambda d, c: [0.3 + c]),
    "rayleigh": Law(
        lambda s: Frozen(stats.rayleigh, scale=s),
        "p",
        lambda d, c: [c],
        lambda x: stats.rayleigh.fit(x, floc=0)[1:],
    ),
    "student-t": Law(
        lambda m, s, n: Frozen(stats.t, n, m, s),
        "lpp",
        lambda d, c: [c * (d(1, 20) - 5), c, d(1, 15)],
        lambda x: np.roll(stats.t.fit(x), -1),
    ),
    "von-mises": Law(
        lambda m, k: Frozen(stats.vonmises, k, m),
        "rp",
        lambda d, c: [d(1, 7) - 4, d(0.3, 200)],
        lambda x: stats.vonmises.fit(x, fscale=1)[1::-1],
        censorable=False,
    ),
    "weibull": shaped(stats.weibull_min, 0.4, 20),
    "skew-normal": Law(
        SkewNormal,
        "lpr",
        lambda d, c: [c * (d(1, 20) - 5), c, d(1, 8) - d(1, 8)],
        lambda x: np.roll(stats.skewnorm.fit(x), -1),
    ),
}

# Our parameters as those of the law, where they differ.
CONVERSIONS = {
    "categorical": lambda p, q, r: [p / r, q / r],
    "diagonal-normal": lambda mx, my, sx, sy: [mx, sx, my, sy],
    "multivariate-normal": lambda mx, my, a, b, c: [mx, a**0.5, my, (c - b * b / a) ** 0.5, b / a],
}


def family_of(name):
    if name == "skew-normal":
        return gc.Family(SKEW_NORMAL, {"x": "real"}, {"m": "real", "s": "positive", "a": "real"})
    return gc.get_family(name)


class Likelihood:
    """The log-likelihoods of samples of one size, as functions of u, which is 0 at the truth."""

    def __init__(self, law, truths, X, flags):
        self.law, self.X, self.flags = law, X, flags
        self.kinds = np.array([*law.kinds])
        # A location is measured in the scale that follows it.
        self.units = np.where(self.kinds == "l", np.roll(truths, -1, axis=1), 1)
        self.origins = self._line(truths)

    def _line(self, theta):
        choices = [np.log(theta), special.logit(theta)]
        return np.select([self.kinds == "p", self.kinds == "u"], choices, theta)

    def coordinates(self, theta):
        return (self._line(theta) - self.origins) / self.units

    def __call__(self, samples, U):
        line = self.origins[samples] + self.units[samples] * U
        choices = [np.exp(line), special.expit(line)]
        theta = np.select([self.kinds == "p", self.kinds == "u"], choices, line)
        X, flags, totals = self.X[samples], self.flags[samples], np.zeros(len(U))
        for marked, censored in ((~flags, False), (flags, True)):
            if len(rows := np.nonzero(marked)[0]):
                law = self.law.frozen(*theta[rows].T)
                term = law.logsf if censored else getattr(law, "logpmf", None) or law.logpdf
                totals += np.bincount(rows, term(X[marked]), len(U))
        return np.where(np.isfinite(totals), totals, -np.inf)


def nelder_mead(likelihood, samples, starts):
    """Return where each start ends, and its value there."""
    count, d = starts.shape
    simplices = starts[:, None] + 0.2 * np.vstack([np.zeros(d), np.eye(d)])
    values = np.column_stack([likelihood(samples, simplices[:, k]) for k in range(d + 1)])
    active = np.flatnonzero(np.isfinite(values).any(axis=1))
    for _ in range(150 * d):
        order = np.argsort(-values[active], axis=1)
        S, V = simplices[active[:, None], order], values[active[:, None], order]
        centre, own = S[:, :-1].mean(axis=1), samples[active]
        away = centre - S[:, -1]
        point, value = centre + away, likelihood(own, centre + away)
        factor = np.select([value > V[:, 0], value > V[:, -2], value > V[:, -1]], [2, 1, 0.5], -0.5)
        again = np.flatnonzero(factor != 1)
        second = centre[again] + factor[again, None] * away[again]
        second_value = likelihood(own[again], second)
        taken = second_value > np.maximum(value, V[:, -1])[again]
        point[again[taken]], value[again[taken]] = second[taken], second_value[taken]
        shrink = again[~taken & (factor[again] < 1)]
        S[:, -1], V[:, -1] = (
            np.where((value > V[:, -1])[:, None], point, S[:, -1]),
            np.maximum(value, V[:, -1]),
        )
        for k in range(1, d + 1) if len(shrink) else ():
            S[shrink, k] = (S[shrink, 0] + S[shrink, k]) / 2
            V[shrink, k] = likelihood(own[shrink], S[shrink, k])
        simplices[active], values[active] = S, V
        going = (np.ptp(S, axis=1).max(axis=1) > 1e-6) & (np.ptp(V, axis=1) > 1e-10)
        if not len(active := active[going & (abs(S[:, 0]).max(axis=1) < 300)]):
            break
    top = values.argmax(axis=1)
    return simplices[np.arange(count), top], values.max(axis=1)


def interior(likelihood, samples, U, values):
    """Return which points are maxima: the Hessian is clearly negative, and no neighbour higher."""
    d, h = U.shape[1], 1e-3
    steps, hessians, highest = h * np.eye(d), np.zeros((len(U), d, d)), np.full(len(U), -np.inf)
    for i, j in zip(*np.triu_indices(d), strict=True):
        for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            moved = likelihood(samples, U + a * steps[i] + b * steps[j])
            hessians[:, j, i] += a * b * moved / (4 * h * h)
            highest = np.maximum(highest, moved)
    finite = np.isfinite(hessians).all(axis=(1, 2))
    curvatures, axes = np.linalg.eigh(np.where(finite[:, None, None], hessians, 0))
    # An inflection rises along a curved ridge: step along the flattest axis, then back onto it.
    for side in (0.01, -0.01):
        moved = U + side * axes[:, :, -1]
        for k in [*range(d - 1)] * 2:
            ahead, behind = (likelihood(samples, moved + t * axes[:, :, k]) for t in (1e-5, -1e-5))
            moved -= (
                np.nan_to_num((ahead - behind) / 2e-5 / curvatures[:, k])[:, None] * axes[:, :, k]
            )
        highest = np.maximum(highest, likelihood(samples, moved))
    near = abs(np.where(likelihood.kinds == "p", U, 0)).max(axis=1) < 9
    return (
        finite
        & near
        & ((curvatures[:, -1] < -1e-4) | likelihood.law.level)
        & (highest <= values + 1e-9)
    )


def draw(law, rng, size, censored):
    """Return the truth, a sample and its flags: censored at one time, or each at its own."""

    def log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    truth = law.truth(log_uniform, log_uniform(1e-3, 1e6))
    x, limits = (law.frozen(*truth).rvs(size, rng).astype(float) for _ in range(2))
    if not censored:
        return truth, x, np.zeros(size, bool)
    if rng.random() < 0.5:
        limits = np.sort(x)[int(size * rng.uniform(0.3, 0.95))]
    return truth, np.minimum(x, limits), x > limits


def scipy_fits(law, X, flags):
    fits = np.full((len(X), len(law.kinds)), np.nan)
    # SciPy takes a tenth of a second or more for a censored sample, so it gets only the first.
    for i in range(0 if law.scipy_fit is None else 1 if flags.any() else len(X)):
        with contextlib.suppress(stats.FitError, ValueError):
            fits[i] = law.scipy_fit(stats.CensoredData.right_censored(X[i], flags[i]))
    return fits


@np.errstate(all="ignore")
def compare(name, count, size, censored, seed=0, with_scipy=True):
    """Return a verdict for each of so many samples, and the samples with their flags.

    The faults are "lower", a fit below the best interior maximum, and "missed", no fit although
    there is such a maximum. Otherwise it is "agreed", "ours only" or "no maximum".
    """
    law, rng = LAWS[name], np.random.default_rng([zlib.crc32(name.encode()), size, censored, seed])
    drawn = [draw(law, rng, size, censored) for _ in range(count)]
    truths, X, flags = map(np.array, zip(*drawn, strict=True))
    fits = family_of(name).fit_many(X, flags if censored else None, drop_failed=True)
    ours = np.full(truths.shape, np.nan)
    ours[fits.kept] = np.transpose(CONVERSIONS.get(name, lambda *p: p)(*fits.parameters.T))

    likelihood, every = Likelihood(law, truths, X, flags), np.arange(count)
    with warnings.catch_warnings(action="ignore"):
        points = [ours, scipy_fits(law, X, flags)] if with_scipy else [ours]
        starts = [likelihood.coordinates(theta) for theta in points]
        ours = np.where(np.isnan(ours[:, 0]), -np.inf, likelihood(every, starts[0]))
        spreads = np.where(likelihood.kinds == "r", 3, 1)
        starts += [0 * truths, *(spreads * rng.normal(size=(RANDOM_STARTS, *truths.shape)))]
        samples = np.tile(every, len(starts))
        U, values = nelder_mead(likelihood, samples, np.concatenate(starts))
        maxima = np.where(interior(likelihood, samples, U, values), values, -np.inf)
    best = maxima.reshape(-1, count).max(axis=0)
    fitted, found = np.isin(every, fits.kept), np.isfinite(best)
    faults = [fitted & (ours < best - 1e-6), fitted & found, fitted, found]
    words = ["lower", "agreed", "ours only", "missed"]
    return np.select(faults, words, "no maximum").tolist(), X, flags


def cases(names=LAWS):
    return [(name, c) for name in names for c in (False, True) if LAWS[name].censorable or not c]


if __name__ == "__main__":
    total = Counter()
    for name, censored in cases(sys.argv[1:] or LAWS):
        verdicts = Counter(v for size in SIZES for v in compare(name, 50, size, censored)[0])
        print(f"{name:20} {'censored' if censored else 'plain':9}", dict(verdicts), flush=True)
        total += verdicts
    print(dict(total))
    sys.exit(total["lower"] + total["missed"] > 0)
