"""Jobs for geomstats and pyBregMan, which need an older NumPy and so their own interpreter.

Reads ``[job, *arguments]`` as JSON from standard input, and prints ``[seconds, result]``.
"""

import json
import os
import sys
import time

import numpy as np


def space_of(family, width):
    from geomstats.information_geometry import beta, dirichlet, gamma, multinomial, normal

    return {
        "beta": beta.BetaDistributions,
        "gamma": gamma.GammaDistributions,
        "dirichlet": lambda: dirichlet.DirichletDistributions(width),
        "normal": normal.UnivariateNormalDistributions,
        "categorical": lambda: multinomial.MultinomialDistributions(width - 1, 1),
    }[family]()


def paired(family, X, Y):
    metric = space_of(family, X.shape[1]).metric
    if family == "gamma":  # geomstats takes the shape and the mean
        X, Y = (np.c_[Z[:, 0], Z[:, 0] / Z[:, 1]] for Z in (X, Y))
    return lambda: [float(metric.dist(a, b)) for a, b in zip(X, Y, strict=True)]


def vectorised(family, X):
    metric = space_of(family, X.shape[1]).metric
    left, right = np.repeat(X, len(X), axis=0), np.tile(X, (len(X), 1))
    metric.dist(left, right)
    return lambda: metric.dist(left, right)[: len(X)].tolist()


def mean(family, X):
    from geomstats.learning.frechet_mean import FrechetMean

    return lambda: FrechetMean(space_of(family, X.shape[1])).fit(X).estimate_.tolist()


def kmeans(family, X, k):
    from geomstats.learning.kmeans import RiemannianKMeans

    return lambda: float(RiemannianKMeans(space_of(family, X.shape[1]), k).fit(X).inertia_)


def own_density(a, b):
    os.environ["GEOMSTATS_BACKEND"] = "autograd"
    import geomstats.backend as gs
    from geomstats.information_geometry.fisher_rao_metric import FisherRaoMetric
    from geomstats.information_geometry.normal import UnivariateNormalDistributions
    from geomstats.numerics.geodesic import ExpODESolver, LogODESolver

    space = UnivariateNormalDistributions(equip=False)
    space.equip_with_metric(FisherRaoMetric, support=(-12, 12))
    space.metric.exp_solver = ExpODESolver(space)
    space.metric.log_solver = LogODESolver(space, use_jac=False)
    return lambda: float(space.metric.dist(gs.array(a), gs.array(b)))


def bivariate_normal(a, b):
    from bregman.application.distribution.exponential_family import gaussian
    from bregman.base import LAMBDA_COORDS, Point

    distance = gaussian.GaussianFisherRaoDistance(gaussian.GaussianManifold(2))
    a, b = (Point(LAMBDA_COORDS, point[[0, 1, 2, 3, 3, 4]]) for point in (a, b))
    return lambda: float(distance(a, b))


if __name__ == "__main__":
    job, *arguments = json.load(sys.stdin)
    run = globals()[job](*(np.array(x, float) if isinstance(x, list) else x for x in arguments))
    began = time.perf_counter()
    result = run()
    print(json.dumps([time.perf_counter() - began, result]))
