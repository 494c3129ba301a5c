"""OSPA and GOSPA between sets of any metric's points."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import geoclust as gc
from geoclust_plugins.ospa import GOSPA, OSPA
from tests.cli.running import labels_of, result_of
from tests.plugins.bases import (
    BASES,
    NEAR,
    Plane,
    Words,
    cost,
    costs_while_improving,
    scans,
    uphill,
)


def brute_force(base, a, b, cutoff, p, alpha):
    costs = np.array([[min(base(x, y), cutoff) ** p for y in b] for x in a]).reshape(len(a), len(b))
    costs = costs.T if len(a) > len(b) else costs
    m, n = costs.shape
    total = min(costs[range(m), order].sum() for order in itertools.permutations(range(n), m))
    total += cutoff**p * (n - m) / (alpha or 1)
    return (total / (1 if alpha else max(n, 1))) ** (1 / p)


@pytest.mark.parametrize(("p", "alpha"), [(2, None), (1, 2), (3.5, 0.5)])
@pytest.mark.parametrize("name", [*BASES, "asymmetric"])
def test_distances_and_matches_are_those_of_brute_force(name, p, alpha):
    base, rng = BASES.get(name, uphill), np.random.default_rng(0)
    between = getattr(base, "distance", base)
    for cutoff in (1.5, 4):
        metric = GOSPA(cutoff, p, alpha, base=base) if alpha else OSPA(cutoff, p, base=base)
        X, Y = metric.sample_points(rng, 12), metric.sample_points(rng, 12)
        expected = [
            brute_force(between, *pair, cutoff, p, alpha) for pair in zip(X, Y, strict=True)
        ]
        assert metric.paired(X, Y) == pytest.approx(expected, rel=1e-9)
        for a, b, distance in zip(X, Y, expected, strict=True):
            assert metric.distance(a, b) == pytest.approx(distance, rel=1e-9)
            match = metric.match(a, b)
            assert match.localisation + match.missed + match.false == pytest.approx(distance**p)
            assert all(between(a[i], b[j]) < cutoff for i, j in match.pairs)


@pytest.mark.parametrize(("scale", "cutoff"), [(1e-200, 1), (1e200, math.inf), (1, math.inf)])
def test_no_scale_costs_digits(scale, cutoff):
    a, b = np.array([[0.0], [10]]) * scale, np.array([[11.0], [7]]) * scale
    assert OSPA(cutoff, base=Plane()).distance(a, b) / scale == pytest.approx(5)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("name", BASES)
def test_the_cost_of_a_centre_never_rises(name, p):
    metric, rng = GOSPA(2, p, base=BASES[name]), np.random.default_rng(1)
    X, weights = metric.sample_points(rng, 8), rng.random(8)
    for centre in ([], X[0], [*X[1], *X[2]]):
        costs = costs_while_improving(metric, X, weights, centre)
        assert (np.diff(costs) <= 1e-12 * costs[0]).all()


@pytest.mark.parametrize("name", BASES)
def test_a_mean_has_the_common_elements_at_their_own_means(name):
    """No input set has all of the common elements, or only those."""
    base, X = BASES[name], scans(name, [[0, 1, 3], [0, 2, 4], [1, 2, 5], [0, 1, 2, 3]], 1)
    metric, rng = (
        GOSPA(1.2 if name == "sphere" else 1.9, alpha=2, base=base),
        np.random.default_rng(1),
    )
    means = []
    weights, elements = np.array([1, 1, 1, 0.1]), [(x, k) for k, each in enumerate(X) for x in each]
    for place in range(3):
        near = [(x, k) for x, k in elements if base.distance(x, NEAR[name](rng, place)) < 0.8]
        means.append(base.mean([x for x, _ in near], [weights[k] for _, k in near]))
    centre = metric.mean(X, weights)
    assert len(centre) == 3
    assert cost(metric, X, weights, centre) == pytest.approx(cost(metric, X, weights, means))


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"barycenter": "paper"}, {"max_size": 4}])
def test_a_plugin_for_the_plane_finds_as_good_a_centre_as_the_built_in_steps(options):
    X, truth = gc.datasets.radar_scans(random_state=0)
    X = [x for x, label in zip(X, truth, strict=True) if label == truth[0]]
    ours, theirs, weights = (
        OSPA(0.5, base=Plane(), **options),
        OSPA(0.5, **options),
        np.ones(len(X)),
    )
    assert len(centre := ours.mean(X)) <= options.get("max_size", 99)
    assert cost(theirs, X, weights, centre) < 1.03 * cost(theirs, X, weights, theirs.mean(X))


@pytest.mark.parametrize("estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans])
@pytest.mark.parametrize("name", BASES)
def test_estimators_find_the_groups_and_survive_pickling(name, estimator):
    X, metric = scans(name, [[0, 1, 2], [2, 3, 4, 5]], 6), OSPA(1.2, base=BASES[name])
    model = pickle.loads(pickle.dumps(estimator(2, metric=metric, random_state=0).fit(X)))
    first = model.labels_[0]
    assert model.predict(X).tolist() == model.labels_.tolist() == [first, 1 - first] * 6
    assert [len(model.cluster_centers_[k]) for k in (first, 1 - first)] == [3, 4]


@pytest.mark.parametrize(("name", "cutoff"), [("sphere", math.inf), ("graph", 3), ("words", 2)])
def test_the_contract_is_kept(name, cutoff):
    metric = OSPA(cutoff, base=BASES[name])
    report = gc.check_metric(metric, metric.sample_points(np.random.default_rng(0), 8))
    assert not report.failures


def test_promises_follow_the_base_and_a_euclidean_one_changes_nothing():
    assert (OSPA(1, base=uphill).axioms, OSPA(1, base=Words()).thread_safe) == (set(), False)
    metric = clone(OSPA(1, base="sphere")).set_params(base=gc.get_metric("euclidean"))
    assert (metric.kind, metric.additive_mean, metric.thread_safe) == (gc.Kind.SET, True, True)
    assert metric.mean([[0.0, 4.0], [0.5, 4.5]]).tolist() == [[0.25], [4.25]]


def test_bad_input_is_named():
    metric = OSPA(1, base=BASES["graph"])
    with pytest.raises(gc.PointError, match="Point 1 has an element 2 that"):
        metric.distance([], [(0, 0), (1, 1), (7, 7)])
    with pytest.raises(gc.InputError, match="30,000 elements with 30,000 needs"):
        metric.distance([(0, 0)] * 30_000, [(1, 1)] * 30_000)
    with pytest.raises(gc.InputError, match="no finite distance"):
        metric.set_params(cutoff=math.inf).distance([(0, 0)], [])
    with pytest.raises(gc.InputError, match="needs the parameter 'cutoff'"):
        gc.FrechetKMeans(1, metric="ospa", metric_params={"base": Words()}).fit([["ab"], ["c"]])


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize(
    ("base", "header", "cells"),
    [
        ("fisher-rao --param family=normal", "sigma,mu", lambda k, i: f"{1 + i / 50},{9 * k}"),
        ("bures-wasserstein", "mean,sd", lambda k, i: f"{9 * k},{1 + i / 50}"),
        ("graph --param graph=edges.csv", "node", lambda k, i: f"n{k}"),
    ],
)
def test_centres_go_round_the_command_line(base, header, cells, suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target,weight\nn0,n1,5\nn1,n2,5\n")
    rows = [f"s{i},{cells(k, i)}" for i in range(6) for k in ([0, 1], [2])[i % 2]]
    Path("sets.csv").write_text(
        "\n".join([f"set,{header}", *rows, "none" + "," * len(header.split(","))])
    )
    job = f"sets.csv --group set --metric gospa --param cutoff=2 --param base={base}"
    fit = f"cluster {job} -k 3 --centers centres.{suffix}"
    assert labels_of(f"{fit} --plot sets.svg") == [0, 1, 0, 1, 0, 1, 2]
    labels = result_of(fit)["labels"]
    assert result_of(f"assign {job} --centers centres.{suffix}")["labels"] == labels
