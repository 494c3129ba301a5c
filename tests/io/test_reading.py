import json

import numpy as np
import pytest

import geoclust as gc
from geoclust.io import Selection, find_files, read_points

SCAN = Selection(group=("scan",))


def of_kind(kind):
    metric = gc.Metric()
    metric.kind = kind
    return metric


def lists(points):
    return [np.asarray(point).tolist() for point in points]


def test_groups_keep_file_order_and_a_lone_blank_row_is_the_empty_set(saved):
    path = saved("scan,x,y\nb,1,2\n007,3,4\nnone,,\nb,5,6\n7,7,8\n")
    dataset = read_points(path, of_kind("set"), SCAN)
    assert dataset.ids == ["b", "007", "none", "7"]
    assert lists(dataset.points) == [[[1, 2], [5, 6]], [[3, 4]], [], [[7, 8]]]


def test_several_columns_form_a_group_with_its_truth_weight_and_masses(saved):
    path = saved("a,b,kind,n,x,m\n1,1,p,2,0.5,1\n1,2,q,3,1.5,2\n1,1,p,2,2.5,3\n")
    roles = Selection(group=("a", "b"), truth="kind", sample_weight="n", mass="m")
    dataset = read_points(path, of_kind("measure"), roles)
    assert (dataset.ids, dataset.truth) == (["1/1", "1/2"], ["p", "q"])
    assert dataset.weights.tolist() == [2, 3]
    assert lists(dataset.points[0]) == [[[0.5], [2.5]], [1, 3]]


def test_any_object_is_a_row_or_a_group_of_rows(saved):
    path = saved("scan,x,y\na,1,2\na,3,4\n")
    assert lists(read_points(path, of_kind("object")).points) == [[1, 2], [3, 4]]
    assert lists(read_points(path, of_kind("object"), SCAN).points) == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize(
    ("content", "selection"),
    [
        ("scan,landmark,x,y\na,2,4,0\na,10,0,3\na,1,0,0\n", SCAN),
        ("id,x1,x2,x3,y1,y2,y3\na,0,4,0,0,0,3\n", Selection()),
        ("LM=3\n0 0\n4 0\n0 3\nID=a\n", Selection()),
    ],
)
def test_a_shape_has_its_landmarks_in_order(saved, content, selection):
    dataset = read_points(saved(content, "shapes.txt"), of_kind("shape"), selection)
    assert (dataset.ids, lists(dataset.points)) == (["a"], [[[0, 0], [4, 0], [0, 3]]])


@pytest.mark.parametrize(
    ("content", "selection"),
    [
        ("a,b,c,d,e,f,g,h,i\n9,1,2,1,8,3,2,3,7\n", Selection()),
        ("a,b,c,d,e,f\n9,1,8,2,3,7\n", Selection()),
        ("Dxx,Dyy,Dzz,Dxy,Dxz,Dyz\n9,8,7,1,2,3\n", Selection()),
        ("s11,s12,s13,s22,s23,s33\n9,1,2,8,3,7\n", Selection()),
        ("scan,x,y,z\na,9,1,2\na,1,8,3\na,2,3,7\n", SCAN),
    ],
)
def test_a_matrix_is_read_in_each_layout(saved, content, selection):
    points = read_points(saved(content), of_kind("matrix"), selection).points
    assert points.tolist() == [[[9, 1, 2], [1, 8, 3], [2, 3, 7]]]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("a,b,c,d,e,f\n5,6,4,1,1,3\n", "g.csv"),
        ("a,b,c,d,e\n5,6,4,1,3\n", "g.csv"),
        ("var_x,var_y,cov_xy,mean_x,mean_y\n4,3,1,5,6\n", "g.csv"),
        ('[{"mean": [5, 6], "cov": [[4, 1], [1, 3]]}]', "g.json"),
        ("[[[5, 6], [[4, 1], [1, 3]]]]", "g.json"),
        ('{"means": [[5, 6]], "covs": [[[4, 1], [1, 3]]]}', "g.json"),
    ],
)
def test_a_gaussian_is_read_in_each_layout(saved, content, name):
    (point,) = read_points(saved(content, name), of_kind("gaussian")).points
    assert lists(point) == [[5, 6], [[4, 1], [1, 3]]]


def test_a_gaussian_is_fitted_to_a_group(saved):
    path = saved("scan,x,y\na,0,0\na,2,0\na,0,4\na,2,4\n")
    (point,) = read_points(path, of_kind("gaussian"), Selection(group=("scan",), fit=True)).points
    assert lists(point) == [[1, 2], [[1, 0], [0, 4]]]


@pytest.mark.parametrize(
    "document",
    [
        {"a": [[1, 2], [3, 4]], "007": []},
        {"ids": ["a", "007"], "points": [[[1, 2], [3, 4]], []]},
        [{"id": "a", "points": [[1, 2], [3, 4]]}, {"id": "007", "points": []}],
    ],
)
def test_json_holds_ids_and_empty_sets(saved, document):
    dataset = read_points(saved(json.dumps(document), "sets.json"), of_kind("set"))
    assert (dataset.ids, lists(dataset.points)) == (["a", "007"], [[[1, 2], [3, 4]], []])


def test_numpy_files_hold_stacks_and_ragged_points(tmp_path):
    stack = np.arange(6).reshape(3, 2)
    np.save(tmp_path / "a.npy", stack)
    np.savez(tmp_path / "b.npz", X=stack, kind=["p", "q", "p"])
    np.savez(tmp_path / "c.npz", first=stack, second=stack[:1])
    vectors = of_kind("vector")
    assert lists(read_points(tmp_path / "a.npy", vectors).points) == stack.tolist()
    assert read_points(tmp_path / "b.npz", vectors, Selection(truth="kind")).truth == [*"pqp"]
    ragged = read_points(tmp_path / "c.npz", of_kind("set"))
    assert (ragged.ids, lists(ragged.points)) == (["first", "second"], [stack.tolist(), [[0, 1]]])


def test_pickles_are_not_read(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1], [2, 3]], dtype=object))
    with pytest.raises(gc.InputError, match="pickled"):
        read_points(tmp_path / "a.npy", of_kind("set"))


@pytest.mark.parametrize(
    ("content", "kind", "selection", "message"),
    [
        ("scan,x,y\na,1,2\na,,\n", "set", SCAN, "line 3, column 'x': the cell is empty"),
        ("scan,x,y\na,1,2\nb,1,\n", "set", SCAN, "line 3, column 'y': the cell is empty"),
        ("x,y\n1,\n3,\n", "vector", Selection(), "line 2, column 'y': the cell is empty"),
        ("scan,x,y\na,1,2\n,3,4\n", "set", SCAN, "line 3, column 'scan': the cell is empty"),
        ("scan,x,y\na,1,2\na,3,4\nMade in May\n", "set", SCAN, "line 4, .* if it is a note"),
        ("scan,x,y\na,1,2\n", "set", Selection(), "pass --group"),
        ("scan,x,y\na,1,2\na,3,4\n", "distribution", SCAN, "line 3, .* pass --fit"),
        ("scan,x,mass\na,1,2\na,3,4\n", "measure", SCAN, "pass --mass mass"),
        ("a,b,sd\n1,2,4\n", "gaussian", Selection(), "one deviation for each mean"),
        ("scan,x,y\na,1,0\na,2,0\nb,3,0\nc,4,0\nc,5,0\n", "shape", SCAN, "'b' has 1 rows, but"),
        ("scan,x,y\na,1,0\na,-1,-1\na,3,5\n", "shape", SCAN, "missing landmarks"),
        ("t,x\np,1\nq,-2\n", "vector", Selection(sample_weight="x", columns=(("x",),)), "line 3"),
        (
            "scan,kind,x\na,p,1\na,q,2\n",
            "set",
            Selection(group=("scan",), truth="kind"),
            "line 3, column 'kind': the value differs within the group 'a'",
        ),
        ('{"a": [1], "a": [2]}', "vector", Selection(), "the key 'a' twice"),
        ('{"a": [1], "b": [null]}', "vector", Selection(), "Point 'b' .* not a real number"),
        ("[[1, 2],\n [3, 4],]", "vector", Selection(), "line 2, column 9"),
        ("[" * 100_000, "vector", Selection(), "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_points_are_named(saved, content, kind, selection, message):
    with pytest.raises(gc.InputError, match=message):
        read_points(saved(content, "points.txt"), of_kind(kind), selection)


def test_several_files_are_matched_by_column_name(saved, tmp_path):
    saved("scan,x,y\na,1,2\n", "1.csv")
    saved("y;x;scan\n4;3;b\n", "2.csv")
    dataset = read_points(find_files([str(tmp_path / "*.csv")]), of_kind("set"), SCAN)
    assert (dataset.ids, lists(dataset.points)) == (["a", "b"], [[[1, 2]], [[3, 4]]])
    assert dataset.describe(1).endswith("2.csv, line 2)")


def test_a_group_lies_within_one_file_unless_each_numbers_its_own(saved):
    files = [saved("scan,x\na,1\n", name) for name in ("1.csv", "2.csv")]
    with pytest.raises(gc.InputError, match=r"'a' is in both .*1\.csv and .*2\.csv"):
        read_points(files, of_kind("set"), SCAN)
    dataset = read_points(files, of_kind("set"), Selection(group=("scan",), ids_per_file=True))
    assert dataset.ids == [f"{file}:a" for file in files]


def test_a_first_row_of_decimals_that_count_up_is_data(saved):
    dataset = read_points(saved("0.0,1.0\n1.0,1.5\n"), of_kind("vector"))
    assert lists(dataset.points) == [[0, 1], [1, 1.5]]


def test_the_one_key_without_a_role_holds_the_points(saved):
    path = saved('{"ids": ["a", "b"], "scans": [[[1]], []], "kind": [0, 1]}', "a.json")
    dataset = read_points(path, of_kind("set"), Selection(truth="kind"))
    assert (dataset.ids, lists(dataset.points)) == (["a", "b"], [[[1]], []])


@pytest.mark.parametrize(
    ("content", "mean", "variances"),
    [
        ("sd,mean\n2,1\n", [1], [4]),
        ("mu1,mu2,sigma1,sigma2\n0,7,2,3\n", [0, 7], [4, 9]),
        ("mean_x,sd_y,mean_y,sd_x\n0,3,7,2\n", [0, 7], [4, 9]),
        ("m1,m2,sigma11,sigma12,sigma22\n0,7,2,0,3\n", [0, 7], [2, 3]),
    ],
)
def test_a_gaussian_may_have_deviations_in_place_of_a_covariance(saved, content, mean, variances):
    (point,) = read_points(saved(content), of_kind("gaussian")).points
    assert (point.mean.tolist(), point.cov.tolist()) == (mean, np.diag(variances).tolist())


def test_records_of_x_and_y_are_vectors(saved):
    path = saved('[{"id": "a", "x": 1, "y": 2}, {"y": 4, "x": 3, "id": "b"}]', "a.json")
    assert lists(read_points(path, of_kind("vector")).points) == [[1, 2], [3, 4]]
