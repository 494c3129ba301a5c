import networkx as nx
import numpy as np
import pytest

import geoclust as gc
from geoclust.io import Selection, read_centres, write_centres

ROWS = np.array([[0.1, 1 / 3], [-2e-17, 4e20], [5.0, 6.0]])
MATRIX = np.array([[2.0, 1 / 3], [1 / 3, 1.0]])
CENTRES = [
    ("vector", list(ROWS)),
    ("histogram", [np.array([0.25, 0.75])]),
    ("matrix", [MATRIX, 2 * MATRIX]),
    ("shape", [ROWS, 2 * ROWS]),
    ("set", [np.empty((0, 2)), ROWS, ROWS[:1], np.empty((0, 2))]),
    ("set", [np.empty((0, 2))]),
    ("series", [ROWS, ROWS[:2]]),
    ("measure", [gc.Measure(ROWS, np.array([0.5, 0.25, 0.25])), gc.Measure(ROWS[:1], np.ones(1))]),
    ("gaussian", [gc.Gaussian(ROWS[0], MATRIX)]),
    ("node", ["007", "=1+1", "'=a", "a, b", "node"]),
    ("object", list(ROWS)),
    ("object", [ROWS[:1], ROWS[1:2]]),
]


def of_kind(kind):
    metric = gc.Metric()
    metric.kind, metric.graph = kind, nx.Graph()
    return metric


def plain(point):
    return (
        list(map(plain, point)) if isinstance(point, tuple | list) else np.asarray(point).tolist()
    )


@pytest.mark.parametrize("columns", [(), ("center", "mass"), ("1", "2"), ("-a", "id")])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "json"])
@pytest.mark.parametrize(("kind", "centres"), CENTRES)
def test_centres_come_back_exactly(tmp_path, kind, centres, suffix, columns):
    path = tmp_path / f"centres.{suffix}"
    write_centres(path, centres, of_kind(kind), columns)
    assert plain(list(read_centres(path, of_kind(kind)).points)) == plain(centres)


def test_centres_of_a_product_take_json(tmp_path):
    metric = of_kind("tuple")
    metric.factors = [of_kind("set"), of_kind("gaussian"), of_kind("node")]
    centres = [(ROWS, gc.Gaussian(ROWS[0], MATRIX), "a")]
    write_centres(tmp_path / "c.json", centres, metric)
    assert plain(read_centres(tmp_path / "c.json", metric).points) == plain(centres)
    with pytest.raises(gc.InputError, match=r"extension \.json"):
        write_centres(tmp_path / "c.csv", centres, metric)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("center,x,y\n0,1.0,2.0\n0,3.0,4.0\n1,,\n", "c.csv"),
        ("\ufeffcenter;x;y\r\n1;;\r\n0;1,0;2,0\r\n0;3,0;4,0\r\n", "resaved.csv"),
        ("Centres\n\nname,y,x,Center\nstar,2,1,0\nstar,4,3,0\nnone,,,1\n", "annotated.csv"),
        ("scan,x,y\np,1,2\np,3,4\nq,,\n", "like_the_data.csv"),
        (
            '{"format": "geoclust-centers", "version": 1, "kind": "set", "columns": ["x", "y"], '
            '"points": [[[1.0, 2.0], [3.0, 4.0]], []]}',
            "c.json",
        ),
    ],
)
def test_stored_files_keep_their_meaning_and_follow_the_order_of_the_data(saved, content, name):
    selection = Selection(group=("scan",), preferred=("y", "x"))
    centres = read_centres(saved(content, name), of_kind("set"), selection)
    assert plain(list(centres.points)) == [[[2, 1], [4, 3]], []]


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_centres_of_another_family_are_refused(tmp_path, suffix):
    normal, gamma = of_kind("distribution"), of_kind("distribution")
    normal.coordinate_names, gamma.coordinate_names = (
        lambda _: ("mu", "sigma"),
        lambda _: ("k", "r"),
    )
    write_centres(tmp_path / f"c.{suffix}", [np.ones(2)], normal, ("a", "b"))
    with pytest.raises(gc.InputError, match="mu, sigma, but the metric's are k, r"):
        read_centres(tmp_path / f"c.{suffix}", gamma)
