"""Frequency weights, named groups and shrinkage."""

import numpy as np
import pandas as pd
import pytest

import geoclust as gc
from geoclust.symbolic import FitError
from geoclust.symbolic.fitting import pooling
from tests.cli.running import labels_of, result_of, run

FAMILIES = [
    "gamma",
    "student-t",
    "laplace",
    "negative-binomial",
    "dirichlet",
    "gev",
    "categorical",
    "multivariate-normal",
]


def samples(family, sizes):
    points = family.random_points(np.random.default_rng(0), len(sizes))
    return [family.sample(theta, size, 0) for theta, size in zip(points, sizes, strict=True)]


@pytest.mark.parametrize("name", FAMILIES)
def test_weights_count_as_repeats(name):
    family = gc.get_family(name)
    (x,), counts = samples(family, [201]), np.random.default_rng(0).integers(0, 4, 201)
    counts[0] += 1 - counts.sum() % 2
    weighted, repeated = (
        family.fit_many([x], weights=[counts]),
        family.fit_many([x.repeat(counts, 0)]),
    )
    assert weighted.parameters == pytest.approx(repeated.parameters, rel=1e-6)
    assert weighted.standard_errors == pytest.approx(repeated.standard_errors, rel=1e-4)
    assert family.fit(x, weights=1e-3 * counts) == pytest.approx(weighted[0], rel=1e-6)


def test_weights_of_censored_observations_count_as_repeats():
    family, rng = gc.get_family("weibull"), np.random.default_rng(0)
    x, counts = rng.weibull(2, 50), rng.integers(0, 5, 50)
    x, lost = np.minimum(x, 1.1), x > 1.1
    expected = family.fit(x.repeat(counts), lost.repeat(counts))
    assert family.fit(x, lost, weights=counts) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "laplace"])
def test_shrinkage_adds_so_many_observations_of_the_pool(name):
    family = gc.get_family(name)
    groups = samples(family, [60, 90, 150])
    fits, pool = family.fit_many(groups, shrinkage=30), np.concatenate(groups)
    for x, theta in zip(groups, fits, strict=True):
        expected = family.fit(np.concatenate([x.repeat(10, 0), pool]))
        assert theta == pytest.approx(expected, rel=1e-6)


def test_a_condensed_pool_gives_the_same_fits(monkeypatch):
    family = gc.get_family("weibull")
    groups = samples(family, [3, 9000, 9000])
    expected = family.fit_many(groups, shrinkage=5).parameters
    monkeypatch.setattr(pooling, "_WORK", 0)
    assert family.fit_many(groups, shrinkage=5).parameters == pytest.approx(expected, rel=1e-7)


def test_a_boundary_names_shrinkage_and_invalid_groups_stay_out_of_the_pool():
    groups = {"flat": [2, 2, 2], "wide": [1, 2, 6]}
    with pytest.raises(FitError, match=r"Group 'flat' .*shrinkage=1"):
        gc.get_family("normal").fit_many(groups)
    fits = gc.get_family("normal").fit_many(
        groups | {"bad": [99, np.nan]}, drop_failed=True, shrinkage=6
    )
    assert fits["flat"] == pytest.approx([np.mean(x := [2, 2, 2] * 2 + [1, 2, 6]), np.std(x)])
    assert (list(fits.kept), list(fits.failures)) == (["flat", "wide"], ["bad"])


def test_groupbys_and_dicts_name_their_results():
    frame = pd.DataFrame({"site": [7, 3, 7, 3, 5], "x": [1, 2, 3, 6, 4.0], "n": [1, 1, 3, 1, 2]})
    normal, by_site = gc.get_family("normal"), frame.groupby("site")
    for groups in (
        by_site["x"],
        frame[["site", "x"]].groupby("site"),
        {3: [2, 6], 5: [4], 7: [1, 3]},
    ):
        for weights in (by_site["n"], {7: [1, 3], 5: [2], 3: [1, 1]}):
            fits = normal.fit_many(groups, weights=weights, drop_failed=True)
            assert (list(fits.kept), list(fits.failures)) == ([3, 7], [5])
            assert fits[7] == pytest.approx([2.5, 0.75**0.5])
            assert np.array(fits)[0] == pytest.approx([4, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [[1, -1]]}, "negative"),
        ({"weights": [[1]]}, "one number for each"),
        ({"weights": [[0, 0]]}, "no observations"),
        ({"weights": {"b": [1, 1]}}, "differ in"),
        ({"shrinkage": -1}, "shrinkage must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(gc.InputError, match=message):
        gc.get_family("normal").fit_many({"a": [1, 2]}, **options)


@pytest.mark.parametrize(
    "metric", ["spd", "bures-wasserstein", "fisher-rao --param family=multivariate-normal"]
)
def test_the_command_line_weighs_and_shrinks(metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 7)), columns=[f"c{k}" for k in range(7)])
    frame.iloc[:, 0] *= np.tile([1, 30], 40)
    frame["g"], frame["n"] = [f"g{k % 4}" for k in range(80)], rng.integers(1, 4, 80)
    job, repeated = f"- --metric {metric} --group g --fit", frame.loc[frame.index.repeat(frame.n)]
    weighted = result_of(f"distances {job} --mass n --shrinkage 2", frame.to_csv(index=False))
    expected = result_of(
        f"distances {job} --shrinkage 2", repeated.drop(columns="n").to_csv(index=False)
    )
    assert np.array(weighted["distances"]) == pytest.approx(np.array(expected["distances"]))
    few = frame.drop(columns="n")[:24].to_csv(index=False)
    if metric != "bures-wasserstein":
        assert "--shrinkage 1" in run(f"cluster {job} -k 2", few).stderr
    assert len(labels_of(f"cluster {job} -k 2 --shrinkage 1", few)) == 4


def test_outcomes_on_the_command_line_set_the_dimension():
    rows = "g,x\na,0\na,1\nb,1\nb,6\n"
    found = result_of(
        "distances - --metric fisher-rao --param family=categorical --group g --fit", rows
    )
    assert found["distances"][0][1] == pytest.approx(2 * np.pi / 3)
