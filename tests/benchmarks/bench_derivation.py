"""Deriving tensors from densities and metrics, from an empty cache unless it says otherwise."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from scipy import integrate, stats

import geoclust as gc
from geoclust.kernels import evaluate
from tests.benchmarks.harness import Row, timed

DERIVE = """
import json, sys, time
import sympy
import geoclust as gc

gc.Family
seconds = []
for name, options in json.loads(sys.argv[1]):
    began = time.perf_counter()
    family = gc.get_family(name, **options)
    seconds.append(time.perf_counter() - began)
print(json.dumps(seconds))
"""
# Both sides warm up on a metric of their own, and end with the scalar curvature at one point.
CURVATURE = """
import json, sys, time
import sympy
{setup}
def measure(rows, names):
    symbols = sympy.symbols(names, positive=True)
    matrix = sympy.Matrix(sympy.sympify(rows, dict(zip(names, symbols))))
    began = time.perf_counter()
    metric = {christoffel}
    middle = time.perf_counter()
    scalar = {scalar}
    ended = time.perf_counter()
    point = {{symbol: 1.5 + i for i, symbol in enumerate(symbols)}}
    return middle - began, ended - began, float(scalar.subs(point))

measure([["1", "0"], ["0", "q**3"]], ["q", "w"])
print(json.dumps([measure(*metric) for metric in json.loads(sys.argv[1])]))
"""
OURS = CURVATURE.format(
    setup="import geoclust as gc",
    christoffel="gc.MetricTensor(matrix, dict.fromkeys(symbols, 'positive')); metric.christoffel()",
    scalar="metric.scalar_curvature()",
)
THEIRS = CURVATURE.format(
    setup="from einsteinpy.symbolic import ChristoffelSymbols, MetricTensor, RicciScalar",
    christoffel="ChristoffelSymbols.from_metric(MetricTensor(matrix.tolist(), symbols))",
    scalar="RicciScalar.from_christoffels(metric).expr",
)
TOTAL = "polygamma(1, a + b)"
METRICS = {
    "normal": ([["1/s**2", "0"], ["0", "2/s**2"]], ["m", "s"]),
    "gamma": ([["polygamma(1, k)", "-1/r"], ["-1/r", "k/r**2"]], ["k", "r"]),
    "beta": (
        [[f"polygamma(1, a) - {TOTAL}", f"-{TOTAL}"], [f"-{TOTAL}", f"polygamma(1, b) - {TOTAL}"]],
        ["a", "b"],
    ),
}
SKEW_NORMAL = "exp(-((x - m)/s)^2 / 2) * (1 + erf(a*(x - m)/(s*sqrt(2)))) / (s*sqrt(2*pi))"


def in_new_process(script, argument, cache, python=sys.executable):
    command, environment = (
        [python, "-c", script, json.dumps(argument)],
        {"GEOCLUST_CACHE_DIR": cache},
    )
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def catalogue_rows(quick):
    names = ["normal", "weibull"] if quick else gc.list_families()
    with tempfile.TemporaryDirectory() as cache:
        cold = {name: in_new_process(DERIVE, [[name, {}]], cache)[0] for name in names}
        warm = in_new_process(DERIVE, [[name, {}] for name in names], cache)
        note = "each in a new process, with the start of its child"
        slowest = max(cold, key=cold.get)
        yield Row(f"median of {len(names)} families", statistics.median(cold.values()), note=note)
        yield Row(f"the slowest of them, {slowest}", cold[slowest], note="the aim is under 20 s")
        yield Row("their median from the cache", statistics.median(warm))
        large = {
            "diagonal-normal": 200,
            "categorical": 256,
            "dirichlet": 20,
            "multivariate-normal": 3,
        }
        for name, dimension in {} if quick else large.items():
            job = [[name, {"dimension": dimension}]]
            for state in ("", ", from the cache"):
                yield Row(f"{name}({dimension}){state}", in_new_process(DERIVE, job, cache)[0])


def curvature_rows(quick):
    names = list(METRICS)[: 1 if quick else None]
    metrics, peer = [METRICS[name] for name in names], os.environ.get("GEOCLUST_PEER_PYTHON")
    with tempfile.TemporaryDirectory() as cache:
        ours = in_new_process(OURS, metrics, cache)
        theirs = in_new_process(THEIRS, metrics, cache, peer) if peer else [[None] * 3] * len(names)
    for name, mine, other in zip(names, ours, theirs, strict=True):
        assert other[2] is None or np.isclose(mine[2], other[2], rtol=1e-9)
        note = "ours are checked, simplified and cached; theirs are not"
        yield Row(f"Christoffel symbols, {name} metric", mine[0], "einsteinpy", other[0], note=note)
        yield Row(f"scalar curvature, {name} metric", mine[1], "einsteinpy", other[1], 2)


def scipy_information(m, s, a):
    def products(x):
        z = (x - m) / s
        hazard = np.exp(stats.norm.logpdf(a * z) - stats.norm.logcdf(a * z))
        scores = np.array([(z - a * hazard) / s, (z * z - 1 - a * z * hazard) / s, z * hazard])
        return np.outer(scores, scores) * stats.skewnorm.pdf(x, a, m, s)

    return integrate.quad_vec(products, m - 9 * s, m + 9 * s, epsrel=1e-10)[0]


def quadrature_rows(quick):
    family = gc.Family(SKEW_NORMAL, {"x": "real"}, {"m": "real", "s": "positive", "a": "real"})
    theta, budget = [1.0, 2.0, 3.0], 0.01 if quick else 0.3
    theirs, expected = timed(partial(scipy_information, *theta), budget)
    ours, found = timed(partial(family.fisher_information, theta), budget)
    assert np.allclose(found, expected, rtol=1e-9)
    yield Row("`fisher_information`, skew-normal, warm", ours, "SciPy quad_vec", theirs, 2)
    for name, each in (
        ("skew-normal", family),
        ("negative binomial", gc.get_family("negative-binomial")),
    ):
        points, d = each.random_points(np.random.default_rng(0), 1000), len(each.parameters)
        routine = each.factors[0].block.quadrature()
        seconds, _ = timed(partial(evaluate, routine, points, np.ones(d), d * (d + 2)), budget)
        yield Row(f"g, Γ and T inside a solver, {name}, warm", seconds / len(points))


def rows(quick):
    yield from catalogue_rows(quick)
    yield from curvature_rows(quick)
    yield from quadrature_rows(quick)
