import numpy as np
import pytest

import geoclust as gc
from geoclust.io import Selection, read_points

ROWS = 12
COUNT = list(range(ROWS))
X, Y = np.random.default_rng(0).normal(size=(2, ROWS)).round(3).tolist()
SCAN = [k // 3 for k in COUNT]


class Vectors(gc.Metric):
    kind = gc.Kind.VECTOR


class Normals(Vectors):
    def coordinate_names(self, width):
        return ("mu", "sigma")


class Sets(gc.Metric):
    kind = gc.Kind.SET


@pytest.fixture
def read(saved):
    def read(columns, metric=Vectors, /, **selection):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = saved("\n".join(",".join(map(str, row)) for row in rows))
        return read_points(path, metric(), Selection(**selection))

    return read


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [k * k for k in COUNT]),
        ("Sample ID", [k + 0.5 for k in COUNT]),
        ("patientId", [7 * k for k in COUNT]),
        ("", COUNT),
        ("Unnamed: 0", COUNT),
        ("entry", [k + 1 for k in COUNT]),
        ("serial_no", [1000 + 7 * k for k in COUNT]),
        ("tag", [f"{7 * k:03}" for k in COUNT]),
        ("site", [f"s{k}" for k in COUNT]),
    ],
)
def test_an_id_is_no_coordinate_and_stays_as_typed(read, name, values):
    dataset = read({name: values, "a": X, "b": Y})
    assert dataset.coordinates == ("a", "b")
    assert list(dataset.ids) == list(map(str, values))


def test_labels_and_text_are_left_out_and_that_is_said(read):
    dataset = read({"a": X, "class": SCAN, "colour": ["red"] * ROWS, "b": Y, "notes": [""] * ROWS})
    assert dataset.notes == ["Using the columns a, b", "Not using class, colour, notes"]
    assert list(dataset.ids) == list(map(str, COUNT))


@pytest.mark.parametrize(
    "columns",
    [
        {"x": COUNT, "y": Y},
        {"dose": COUNT},
        {"mean": COUNT, "sd": Y},
        {"a": COUNT[:4], "b": Y[:4]},
        {"row": SCAN, "col": [5 * k % 7 for k in COUNT]},
        {"index": X, "b": Y},
    ],
)
def test_a_coordinate_that_only_looks_like_an_id_is_kept(read, columns):
    assert read(columns).coordinates == tuple(columns)


def test_what_numbers_or_labels_a_group_is_no_coordinate(read):
    columns = {"scan": SCAN, "age": [7 * s for s in SCAN], "pos": [k % 3 for k in COUNT]}
    dataset = read(columns | {"frame": COUNT[::-1], "x": X, "z": SCAN}, Sets, group=("scan",))
    assert dataset.coordinates == ("x", "z")


@pytest.mark.parametrize(
    ("columns", "selection"),
    [
        ({"year": [2000 + k for k in COUNT], "a": X}, {}),
        ({"scan": SCAN, "height": [s + 0.5 for s in SCAN], "a": X}, {"group": ("scan",)}),
    ],
)
def test_a_doubtful_column_stops_with_the_remedy(read, columns, selection):
    metric = Sets if selection else Vectors
    with pytest.raises(gc.InputError, match=r"may not be a coordinate.*--columns"):
        read(columns, metric, **selection)
    assert read(columns, metric, columns=(("a",),), **selection).coordinates == ("a",)


@pytest.mark.parametrize("cell", ["1.5 mm", "12%", "$3"])
def test_a_column_of_numbers_with_units_is_not_dropped_as_text(read, cell):
    with pytest.raises(gc.InputError, match="line 2, column 'b'"):
        read({"a": X, "b": [cell] * ROWS})


@pytest.mark.parametrize(
    ("columns", "selection"),
    [
        ({"Sigma ": Y, "age": COUNT, "MU": X}, {}),
        ({"sd": Y, "mu": X}, {}),
        ({"sd": Y, "mean": X}, {}),
        ({"a": X, "b": Y}, {}),
        ({"sigma": Y, "mu": X}, {"columns": (("sigma", "mu"),)}),
    ],
)
def test_parameters_are_matched_by_name_and_otherwise_by_place(read, columns, selection):
    assert read(columns, Normals, **selection).points.T.tolist() == [X, Y]


def test_a_variance_is_not_taken_for_a_deviation(read):
    with pytest.raises(gc.InputError, match="'variance' stands where 'sigma' is needed"):
        read({"mean": X, "variance": Y}, Normals)


def test_too_many_columns_for_a_family_are_listed(read):
    with pytest.raises(gc.InputError, match="mu, sigma, but found a, b, c"):
        read({"a": X, "b": Y, "c": X}, Normals)


@pytest.mark.parametrize(
    ("caption", "statistic", "row"),
    [
        ("Total", np.sum, 0),
        ("Mittelwert", np.mean, ROWS),
        ("All", np.mean, 0),
        ("Median", np.median, ROWS),
        ("SD", np.std, ROWS),
        ("Subtotal", lambda x: sum(x[:5]), 5),
    ],
)
def test_a_row_of_statistics_is_refused_wherever_it_stands(read, caption, statistic, row):
    columns = {"site": [*"abcdefghijkl"], "a": X.copy(), "b": Y.copy()}
    for name, cell in (("site", caption), ("a", statistic(X)), ("b", statistic(Y))):
        columns[name].insert(row, cell if name == "site" else round(cell, 3))
    with pytest.raises(gc.InputError, match=rf"line {row + 2}, .* totals"):
        read(columns)


def test_a_name_that_could_be_a_statistic_is_a_point(read):
    sites = ["Total", "ND", "All", *"abcdefgh", "SD"]
    assert len(read({"site": sites, "a": X, "b": Y}).points) == ROWS


@pytest.mark.parametrize("caption", ["SD", "All", "min"])
@pytest.mark.parametrize("repeats", [1, 50])
def test_a_category_that_is_spelt_like_a_statistic_is_kept(read, caption, repeats):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        states = rng.permutation([caption] * repeats + ["ND", "MN"] * 75)
        assert len(read({"state": states, "a": rng.normal(size=len(states)).round(4)}).points) == (
            150 + repeats
        )


@pytest.mark.parametrize("caption", [{"site": [*"abcdefghijk", "Total"]}, {}])
def test_a_totals_row_is_refused(read, caption):
    sums = {name: [*column[1:], round(sum(column[1:]), 3)] for name, column in (("a", X), ("b", Y))}
    with pytest.raises(gc.InputError, match=r"line 13, .* totals"):
        read(caption | sums)
