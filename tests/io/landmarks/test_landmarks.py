import numpy as np
import pytest

from geoclust import InputError
from geoclust.io import Selection, read_landmarks

SHAPES = np.arange(18).reshape(3, 3, 2) ** 2 / 4
IDS = ["007", "b", "c"]


@pytest.fixture
def read(tmp_path):
    def read(header, rows, **selection):
        lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
        (tmp_path / "a.csv").write_text("\n".join(lines))
        return read_landmarks(tmp_path / "a.csv", Selection(**selection))

    return read


def long_rows():
    return [[IDS[i], 5 * k + 1, *SHAPES[i, k]] for i in range(3) for k in range(3)]


def wide_rows(shapes=SHAPES):
    return [[name, *shape.ravel()] for name, shape in zip(IDS, shapes, strict=True)]


def check(specimens, shapes=SHAPES):
    np.testing.assert_array_equal(specimens.landmarks, shapes)
    assert [record.id for record in specimens.records] == IDS


@pytest.mark.parametrize(
    "header", ["specimen,landmark,x,y", "ID,LM,X,Y", "wing,Landmark No,x (mm),y (mm)"]
)
def test_a_long_table_is_ordered_by_landmark_number(read, header):
    rows = long_rows()
    check(read(header, rows[2::3] + rows[::3] + rows[1::3]))


def test_without_a_landmark_column_rows_are_in_order(read):
    check(read("y,name,x", [[y, name, x] for name, _, x, y in long_rows()]))


def test_columns_can_be_named(read):
    chosen = {"group": ("a",), "landmark": "b", "columns": (("u", "v"),)}
    check(read("a,b,u,v", long_rows(), **chosen))
    check(read("id,a,b,c,d,e,f", wide_rows(), columns=(("a..f",),), dimensions=2))


@pytest.mark.parametrize(
    "names",
    [
        "x1,y1,x2,y2,x3,y3",
        "1.X,1.Y,2.X,2.Y,3.X,3.Y",
        "LM1_x,LM1_y,LM2_x,LM2_y,LM3_x,LM3_y",
        "noseX,noseY,earX,earY,eye x,eye y",
        "x,y,x.1,y.1,x.2,y.2",
    ],
)
def test_a_wide_table_is_read_by_its_names(read, names):
    check(read(f"id,{names},sex,year", [[*row, "f", 1990] for row in wide_rows()]))


def test_a_wide_table_may_list_all_x_first_and_have_a_z(read):
    shapes = SHAPES.reshape(3, 2, 3)
    check(read("id,x1,x2,y1,y2,z1,z2", wide_rows(shapes.swapaxes(1, 2))), shapes)


def test_numbered_columns_are_taken_by_their_numbers(read):
    check(read("id,x1,y1,x10,y10,x2,y2", wide_rows(SHAPES[:, [0, 2, 1]])))


def test_rows_of_a_wide_table_that_share_an_id_stay_apart(read):
    rows = [["a", kind, *shape.ravel()] for kind, shape in zip("ppq", SHAPES, strict=True)]
    specimens = read("id,kind,x1,y1,x2,y2,x3,y3", rows, truth="kind")
    assert [(r.number, r.id, r.truth) for r in specimens.records] == [
        (1, "a", "p"),
        (2, "a", "p"),
        (3, "a", "q"),
    ]


@pytest.mark.parametrize("cells", [("", ""), ("NA", "NA"), (3, "n/a"), (-1, -1), None])
def test_blank_marked_and_absent_landmarks_are_missing(read, cells):
    rows, expected = long_rows(), SHAPES.copy()
    rows[4:5] = [["b", 6, *cells]] if cells else []
    expected[1, 1] = np.nan
    check(read("id,landmark,x,y", rows), expected)


def test_minus_one_is_a_coordinate_among_other_negative_ones(read):
    shapes = SHAPES - 5
    shapes[0, 0] = -1
    check(read("id,x1,y1,x2,y2,x3,y3", wide_rows(shapes)), shapes)


@pytest.mark.parametrize(
    ("header", "rows", "selection", "message"),
    [
        ("id,landmark,x,y", long_rows() * 2, {}, "line 11.*'007' has this landmark twice"),
        ("id,landmark,x,y", [*long_rows(), ["c", 99, 1, 1]], {}, "line 11.*few specimens have"),
        ("id,landmark,x,y", [*long_rows(), ["d", 1, "1x", 1]], {}, "line 11, column 'x'"),
        ("id,age,x,y", long_rows()[1:], {}, "'007' has 2 rows, but others have 3"),
        ("id,x1,y1,x2,y2,x3,w", wide_rows(), {}, "'x3' has no matching column for y"),
        ("id,x,y,x,y,x,y", wide_rows(), {}, "two columns like 'x'"),
        ("id,a,b,c,d,e,f", wide_rows(), {}, r"--columns a\.\.f"),
        ("id,a,b,c,d,e,f", wide_rows(), {"columns": (("a..f",),)}, "--dimensions 2 or"),
        ("x,y", SHAPES[0], {}, "--group"),
    ],
)
def test_an_ambiguous_or_faulty_table_names_the_cause(read, header, rows, selection, message):
    with pytest.raises(InputError, match=message):
        read(header, rows, **selection)
