import numpy as np
import pytest
from hypothesis import given, strategies as st

from geoclust import GeoclustWarning, InputError
from geoclust.io import Selection, read_landmarks, write_tps

T = [[0, 0], [4, 0], [0, 3]]
TRIANGLE = "LM=3 / 0 0 / 4 0 / 0 3"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.tps").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_landmarks(tmp_path / "a.tps", Selection(**options))

    return read


def test_negative_coordinates_are_real_points(read):
    specimens = read("LM=3 / -2 -1 / 2 -1 / -2 2").complete()
    assert specimens.landmarks.tolist() == [[[-2, -1], [2, -1], [-2, 2]]]


def test_a_missing_marker_is_not_scaled_like_a_point(read):
    specimens = read("LM=4 / 10 20 / -1 -1 / -1 -1 / 30 40 / SCALE=0.5")
    np.testing.assert_array_equal(specimens.landmarks[0], [[5, 10], *[[np.nan] * 2] * 2, [15, 20]])


@pytest.mark.parametrize("marker", ["-1.00000 -1.00000", "NA NA", "nan 3", "? ?", "9999 9999"])
def test_incomplete_specimens_are_named_or_left_out(read, marker):
    specimens = read(f"{TRIANGLE} / LM=3 / 0 0 / {marker} / 0 3 / ID=b / IMAGE=b.png / {TRIANGLE}")
    with pytest.raises(InputError, match=r"record 2 \('b', 'b.png'\) lacks 2.*--drop-missing"):
        specimens.complete()
    kept = specimens.complete(drop=True)
    assert [record.number for record in kept.records] == [1, 3]
    assert kept.landmarks.tolist() == [T, T]


def test_markers_can_be_switched_off(read):
    assert read("LM=2 / -1 -1 / 1 1", missing=()).landmarks.tolist() == [[[-1, -1], [1, 1]]]


def test_an_empty_scale_leaves_the_specimen_unscaled_and_names_it(read):
    with pytest.warns(GeoclustWarning, match=r"line 5: SCALE= is empty, so record 1 \('x'\)"):
        assert read(f"{TRIANGLE} / SCALE= / ID=x").landmarks.tolist() == [T]


def test_scales_on_only_some_specimens_are_a_warning_and_bar_the_use_of_size(read):
    with pytest.warns(GeoclustWarning, match="1 of 2 specimens have no SCALE=.*record 2"):
        specimens = read(f"{TRIANGLE} / SCALE=2 / {TRIANGLE}")
    with pytest.raises(InputError, match="--keep-size"):
        specimens.require_one_unit()


def test_curves_are_scaled_and_kept_apart_from_landmarks(read):
    specimens = read(f"{TRIANGLE} / CURVES=2 / POINTS=2 / 1 1 / 2 2 / POINTS=1 / 5 6 / SCALE=2")
    assert specimens.landmarks.tolist() == [[[0, 0], [8, 0], [0, 6]]]
    curves = [curve.tolist() for curve in specimens.records[0].curves]
    assert curves == [[[2, 2], [4, 4]], [[10, 12]]]


def test_records_that_share_an_id_stay_apart(read):
    records = read(f"{TRIANGLE} / ID=007  / IMAGE=a b.jpg / {TRIANGLE} / id = 007").records
    assert [record[:3] for record in records] == [(1, "007", "a b.jpg"), (2, "007", "")]


def test_a_name_may_follow_the_count_and_three_columns_mean_three_dimensions(read):
    specimens = read("lm=2\tPf 1 / 1\t2\t3 / 4\t5\t6")
    assert specimens.landmarks.tolist() == [[[1, 2, 3], [4, 5, 6]]]
    assert specimens.records[0].id == "Pf 1"


@given(
    key=st.sampled_from(["LM=", "lm=", "Lm = ", " LM="]),
    marks=st.sampled_from([". ", ", ", ".\t", ",\t", ",;", ".,", "., ", ".   "]),
    end=st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\t\t\n"]),
    top=st.sampled_from(["", "\ufeff", "Wings, 2019\n", "COMMENT=x\n"]),
    name=st.sampled_from(["a.tps", "a.TPS", "a.txt"]),
)
def test_files_as_programs_save_them_read_alike(tmp_path_factory, key, marks, end, top, name):
    points = [[1.5, -2.25], [300.0, 4e-7], [5.125, 6.0]]
    rows = [marks[1:].join(repr(x).replace(".", marks[0]) for x in point) for point in points]
    lines = [f"{key}3", *rows, f"Scale=0{marks[0]}5", "COMMENT=left wing"] * 2
    path = tmp_path_factory.mktemp("tps") / name
    path.write_bytes((top + end.join(lines)).encode())
    np.testing.assert_array_equal(read_landmarks(path).landmarks, np.multiply([points] * 2, 0.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LM=0 / CURVES=1 / POINTS=2 / 0 0 / 1 0", "has no landmarks, only curves"),
        ("x y / 1 2", "no line that starts with LM="),
        ("LM=3 / 0 0 / 4 0 / ID=a", "line 1: LM=3 is followed by 2 points"),
        (f"{TRIANGLE} / 1 1", "LM=3 is followed by 4 points"),
        ("LM=99999999999999 / 0 0", "is followed by 1 points"),
        ("LM=three / 0 0", "must be a whole number"),
        ("LM=2 / 0 0 / 4 o", "line 3: 'o' is not a number"),
        ("LM=2 / 0 0 / 4 inf", "line 3: '4 inf' is not finite"),
        ("LM=2 / 0 0 / 1,234 5.5", "line 3: '1,234' is not a number"),
        ("LM=2 / 0 0 / 1 2 3", "line 3: expected 2 coordinates"),
        ("LM3=1 / 0 0", "line 2: expected 3 coordinates"),
        (f"{TRIANGLE} / SCALE=0", "line 5: SCALE= must be a positive number"),
        (f"{TRIANGLE} / SCALE=1 / SCALE=2", "line 6: record 1 has a second, different SCALE="),
        (f"{TRIANGLE} / ID=a / 1 1", "line 6: '1 1' follows no LM="),
        (f"ID=a / {TRIANGLE}", "line 1: ID= comes before any LM="),
        (f"1 1 / {TRIANGLE}", "coordinates above its first key"),
        (f"LM=1 / 0 0 / ID=a / {TRIANGLE} / {TRIANGLE}", r"\('a'\) has 1 landmarks in 2-D, but"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_what_is_written_reads_back(read, tmp_path):
    records = read(f"{TRIANGLE} / ID=é 1 / IMAGE=a.png / {TRIANGLE}").records
    landmarks = np.random.default_rng(0).normal(size=(2, 4, 3))
    write_tps(tmp_path / "b.tps", landmarks, records)
    again = read_landmarks(tmp_path / "b.tps")
    assert again.records == records
    np.testing.assert_array_equal(again.landmarks, landmarks)
