"""Sets and measures of any metric's points come in by every way that the base's points do."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import geoclust as gc
from geoclust import io
from geoclust.io.metric_parameters import open_metric
from geoclust.io.settings import Selection
from geoclust.metric import element_tables, elements, kind_of, registry, resolve_base


class Hausdorff(gc.Metric):
    kind = gc.Kind.SET_OF

    def __init__(self, base="euclidean", cap=9.0):
        self.base, self.cap, self.base_metric = base, cap, resolve_base(base)

    def distance(self, a, b):
        if not (len(a) and len(b)):
            return self.cap * bool(len(a) + len(b))
        table = self.base_metric.pairwise(a, b)
        return max(table.min(axis=0).max(), table.min(axis=1).max())


class MeanGap(Hausdorff):
    kind = gc.Kind.MEASURE_OF

    def distance(self, a, b):
        (ours, u), (theirs, v) = self.prepare([a, b])
        return u @ self.base_metric.pairwise(ours, theirs) @ v


BASES = {
    "vectors": "euclidean",
    "directions": "sphere",
    "laws": ("fisher-rao", {"family": "normal"}),
    "gaussians": "bures-wasserstein",
    "matrices": "spd",
    "nodes": ("graph", {"graph": nx.path_graph(["a", "=b", "c", "007"])}),
    "tuples": ("product", {"metrics": ["euclidean", "spd"]}),
    "sets": ("ospa", {"cutoff": 1}),
}


@pytest.fixture(autouse=True)
def plugins(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    gc.register_metric("hausdorff", Hausdorff)


def read(text, metric, **selection):
    Path("table.csv").write_text(text)
    return io.read_points("table.csv", metric, Selection(group=("set",), **selection)).points


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("cls", [Hausdorff, MeanGap])
@pytest.mark.parametrize("base", BASES)
def test_centres_come_back_from_their_file(base, cls, suffix):
    metric, file = cls(BASES[base]), f"centres.{suffix}"
    centres = metric.sample_points(np.random.default_rng(0), 4) + [[]] * (cls is Hausdorff)
    if suffix == "csv" and base in ("tuples", "sets"):
        with pytest.raises(gc.InputError, match="A table cannot hold"):
            io.write_centres(file, centres, metric)
        return
    io.write_centres(file, centres, metric)
    back = pickle.loads(pickle.dumps(io.read_centres(file, metric).points))
    expected = metric.pairwise(centres, list(centres))
    assert metric.pairwise(back, centres) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("base", list(BASES)[:6])
def test_centres_that_are_all_empty_come_back(base, suffix):
    io.write_centres(file := f"centres.{suffix}", [[], []], metric := Hausdorff(BASES[base]))
    assert io.read_centres(file, metric).points.sizes.tolist() == [0, 0]


def test_elements_are_matched_by_name():
    metric, plain = Hausdorff(BASES["laws"]), [[0.0, 1.0], [3.0, 2.0]]
    forms = [
        pd.DataFrame({"sigma": [1, 2], "mu": [0, 3]}),
        {"sigma": [1, 2], "mu": [0, 3]},
        [{"sigma": 1, "mu": 0}, stats.norm(3, 2)],
        [gc.Gaussian([0.0], [[1.0]]), (3, 2)],
    ]
    assert [x.tolist() for x in metric.prepare(forms)] == [plain] * 4


def test_a_bad_element_is_named_by_its_set_and_position():
    metric = Hausdorff(BASES["laws"])
    for bad in ([0, -1], {"mu": 0, "rate": 1}):
        with pytest.raises(gc.PointError, match="Point 2 has an element 1 that"):
            metric.prepare([[[0, 1]], [], [[0, 1], bad]])
    with pytest.raises(gc.PointError, match="Point 1 must be a sequence"):
        metric.prepare([[[0, 1]], gc.Gaussian([0], [[1]])])
    with pytest.raises(gc.InputError, match="cannot be compared"):
        Hausdorff("sphere").pairwise([[[1, 0]]], [[[1, 0, 0]]])


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan]])
def test_bad_masses_are_refused(weights):
    with pytest.raises(gc.PointError, match=r"Point 1 .*weight"):
        MeanGap().prepare([[[0.0]], gc.Measure([[0.0], [1.0]], weights)])


def test_a_table_has_a_row_for_each_element():
    sets = read("set,sigma,mu\na,1,0\nb,,\nc,3,4\na,2,5\n", Hausdorff(BASES["laws"]))
    assert [x.tolist() for x in sets] == [[[0, 1], [5, 2]], [], [[4, 3]]]
    nodes = read("set,node\n1,a\n2,\n1,007\n", Hausdorff(BASES["nodes"]))
    assert list(nodes) == [["a", "007"], []]
    rows = "".join(f"s{k // 6},{k + 1.5},0,2\n" for k in range(12))
    matrices = read("set,c1_1,c2_1,c2_2\n" + rows, Hausdorff("spd"))
    assert matrices[1][0].tolist() == [[7.5, 0], [0, 2]]
    product = Hausdorff(("product", {"metrics": ["euclidean", "euclidean"]}))
    pairs = read("set,x,y\na,1,2\na,3,4\n", product, columns=(("y",), ("x",)))
    assert np.ravel(pairs[0]).tolist() == [2, 1, 4, 3]


def test_a_table_gives_masses():
    text, metric = "set,mean,sd,mass\na,0,1,1\nb,7,1,5\na,4,3,3\n", MeanGap("bures-wasserstein")
    first, _ = read(text, metric, mass="mass")
    assert first.weights.tolist() == [0.25, 0.75]
    assert [(x.mean.item(), x.cov.item()) for x in first.points] == [(0, 1), (4, 9)]
    with pytest.raises(gc.InputError, match="pass --mass mass"):
        read(text, metric)


def test_a_base_takes_the_parameters_that_the_metric_does_not():
    metric = open_metric("hausdorff", {"base": "fisher-rao", "family": "gamma", "cap": 2})
    assert (metric.cap, metric.base_metric) == (2, gc.get_metric("fisher-rao", family="gamma"))
    Path("town").mkdir()
    Path("town/edges.csv").write_text("source,target,weight\na,b,2\nb,c,3\n")
    Path("town/base.toml").write_text('[base]\nname = "graph"\ngraph = "edges.csv"\n')
    for given in ({"base": "graph", "graph": "town/edges.csv"}, {"base": "town/base.toml"}):
        assert open_metric("hausdorff", given).distance(["a"], ["b", "c"]) == 5
    with pytest.raises(gc.InputError, match="fisher-rao"):
        open_metric("hausdorff", {"base": "fisher-roa", "family": "gamma"})


@pytest.mark.parametrize("entries", [1, 7, 1 << 16])
def test_element_tables_hold_the_distances_of_the_base(entries, monkeypatch):
    monkeypatch.setattr(elements, "_ENTRIES", entries)
    metric, rng = Hausdorff("sphere"), np.random.default_rng(0)
    X = metric.prepare(kind_of(metric).sample(rng, 12))
    i, j = rng.integers(12, size=(2, 60))
    tables = [table for run in element_tables(metric.base_metric, X, X, i, j) for table in run]
    for table, a, b in zip(tables, X[i], X[j], strict=True):
        assert table == pytest.approx(np.arccos((a @ b.T).clip(-1, 1)).ravel(), abs=1e-7)
