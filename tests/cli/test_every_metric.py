"""Each built-in metric, and a stranger's, from a file to a distance known in closed form."""

import math
from pathlib import Path

import numpy as np
import pytest

import geoclust as gc
from geoclust.metric import registry
from tests.cli.running import labels_of, result_of, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FILES = {
    "mine.toml": 'density = "r * exp(-r*x)"\nvariables = { x = "positive" }\n'
    'parameters = { r = "positive" }\n',
    "half.toml": 'tensor = [["1/y^2", 0], [0, "1/y^2"]]\n'
    'coordinates = { x = "real", y = "positive" }\n',
    "mix.toml": 'weights = [1, 4]\n[[metrics]]\nname = "ospa"\ncutoff = 9\n'
    '[[metrics]]\nname = "euclidean"\n',
    "edges.txt": "a b 1.5\nb c 2\n",
    "bins.csv": "x,y\n0,0\n3,4\n",
}
SETS = "g,x\na,0\nb,1\nb,9\nb,7\n"
LOG2 = math.log(2)
CASES = [
    ("euclidean", "x,y\n0,0\n3,4\n", 5),
    ("sphere", "x,y,z\n1,0,0\n0,1,0\n", math.pi / 2),
    ("ospa --param cutoff=2 --group g", SETS, math.sqrt(3)),
    ("gospa --param cutoff=2 --group g", SETS, math.sqrt(5)),
    ("wasserstein --param p=1 --group g --mass m", "g,x,m\na,0,1\nb,0,1\nb,4,3\n", 3),
    ("wasserstein --param support=0,1,5", "a,b,c\n2,0,0\n0,0,7\n", 5),
    ("wasserstein --param support=bins.csv", "a,b\n2,0\n0,7\n", 5),
    (
        "wasserstein --param base=bures-wasserstein --group g --mass m",
        "g,mean,variance,m\na,0,1,1\nb,0,1,3\nb,4,16,1\n",
        2.5,
    ),
    ("sliced-wasserstein --group g", "g,x,y\na,0,0\na,1,0\nb,3,4\nb,4,4\n", 5 / math.sqrt(2)),
    ("bures-wasserstein", "mean,variance\n0,1\n4,16\n", 5),
    ("spd", "a11,a12,a22\n1,0,1\n2,0,1\n", LOG2),
    ("procrustes --param reflect=true", "x1,y1,x2,y2,x3,y3\n0,0,4,0,0,3\n0,9,8,9,0,3\n", 0),
    ("graph", "a b 1.5\nb c 2\n", 1.5),
    ("graph --param graph=edges.txt", "a\nc\n", 3.5),
    ("graph --param graph=edges.txt", "town,node\nAsh,a\nCove,c\n", 3.5),
    ("fisher-rao --param family=normal", "sigma,mu\n1,0\n2,0\n", math.sqrt(2) * LOG2),
    ("fisher-rao --param family=mine.toml", "r\n1\n2\n", LOG2),
    ("fisher-rao --param family=binomial --param n=4", "p\n0.25\n0.75\n", 2 * math.pi / 3),
    ("fisher-rao --param family=mine.toml --group g --fit", "g,t\na,1\na,3\nb,3\nb,5\n", LOG2),
    (
        "fisher-rao --param family=mine.toml --group g --fit --censored lost",
        "g,t,lost\na,1,no\na,3,no\nb,1,no\nb,3,yes\n",
        LOG2,
    ),
    ("alpha-geodesic --param family=mine.toml --param alpha=0.5", "r\n1\n2\n", LOG2),
    ("riemannian --param tensor=half.toml", "y,x\n1,0\n2,0\n", LOG2),
    (
        "product --param metrics=mix.toml --group g --columns x --columns age",
        "g,x,age\na,0,1\na,1,1\nb,3,3\nb,4,3\n",
        5,
    ),
    ("product --param metrics=euclidean,euclidean", "[[[0], [0]], [[3], [4]]]", 5),
    ("extent", "x,y\n0,1\n0,3\n", 2),
    ("extent --group g", "g,x,y\na,0,1\na,2,3\nb,0,1\nb,5,9\n", 6),
]


class Extent(gc.Metric):
    def distance(self, a, b):
        return abs(np.ptp(a) - np.ptp(b))


@pytest.fixture(autouse=True)
def files_and_plugin(in_empty_folder, monkeypatch):
    monkeypatch.setitem(registry._registered, "extent", Extent)
    for name, content in FILES.items():
        Path(name).write_text(content)


@pytest.mark.parametrize(("metric", "points", "distance"), CASES, ids=[case[0] for case in CASES])
def test_distances_and_stored_centres(metric, points, distance):
    measured = result_of(f"distances - --metric {metric}", points)["distances"]
    assert measured[0][1] == pytest.approx(distance, abs=1e-7)
    for centres in ["c.json"] + ["c.csv"] * ("product" not in metric):
        fitted = result_of(f"cluster - -k 1 --metric {metric} --centers {centres}", points)
        assigned = result_of(f"assign - --metric {metric} --centers {centres}", points)
        assert assigned["inertia"] == pytest.approx(fitted["inertia"], abs=1e-7)


def test_every_built_in_metric_has_a_case():
    built_in = {name for name in gc.list_metrics() if registry.package_of(name) == "geoclust"}
    assert built_in <= {case[0].split()[0] for case in CASES}


def test_failed_fits_are_named_or_left_out():
    samples = "g,x\na,0\na,1\nflat,2\nflat,2\nb,0\nb,1.1\nc,50\nc,51\n"
    command = "cluster - -k 2 --metric fisher-rao --param family=normal --group g --fit"
    refused = run(command, samples)
    assert refused.exit_code == 2
    assert "'flat'" in refused.stderr
    assert "--drop-failed" in refused.stderr
    result = result_of(f"{command} --drop-failed", samples)
    assert (result["ids"], result["left_out"]) == (["a", "b", "c"], ["flat"])
    assert labels_of(f"{command} --drop-failed", samples) == [0, 0, 1]


def test_a_file_that_a_parameter_names_is_not_written_over():
    Path("outer.toml").write_text('[[metrics]]\nname = "graph"\ngraph = "edges.txt"\n')
    outcome = run("cluster - -k 1 --metric product --param metrics=outer.toml --out edges.txt", "a")
    assert "edges.txt is an input" in outcome.stderr


def test_distances_are_a_table_or_an_array():
    points = "id,x\na,0\n-b,2\n"
    assert run("distances - --metric euclidean", points).stdout == (
        "id,a,'-b\na,0.0,2.0\n'-b,2.0,0.0\n"
    )
    run("distances - --metric euclidean --out d.npy", points)
    assert np.load("d.npy").tolist() == [[0, 2], [2, 0]]
