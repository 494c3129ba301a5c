import numpy as np
import pytest

from geoclust import InputError
from geoclust.io import Dialect, files, read_table
from geoclust.io.tables import layout, parsing

CLEAN = [[1.5, -2.0], [3.25, 4.0], [5.0, 1200.5]]


def numbers(path, **dialect):
    read = read_table(path, Dialect(**dialect))
    return read.numbers(read.find_all(["x", "y"])).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,-2\n3.25,4\n5,1200.5",
        "\ufeffx;y\r\n1,5;-2\r\n3,25;4\r\n5;1200,5\r\n",
        "X\tY \r1.5\t-2\r3.25\t4\r5\t1200.5\r",
        '"x","y"\n"1,5","-2"\n"3,25","4"\n"5","1200,5"\n',
        "x, y\n1.5, −2\n 3.25 , 4\n5, 1.2005E+3\n",
        "x|y\n1.5|-2\n3.25|4\n5|1200.5\n",
        "# x y\n1.5  -2\n3.25 4\n  5 1200.5 \n",
        "Scans\nx\ty\tnote\n1.5\t-2\tsee 3\n3.25\t4\n5\t1200.5\n",
        '"x", "y",\n"1.5", "-2",\n,,\n"3.25", "4",\n"5", "1200.5",\n',
        "sep=;\nx;y\n1,5;-2\n3,25;4\n5;1200,5\n",
        "Scans, second day\nx,y\n1.5,-2\n3.25,4\n5,1200.5\n",
        "Rows,3\nBy,Tracker\n\nx,y\n1.5,-2\n3.25,4\n5,1200.5\n",
        "Scans,,\n,,\nx,y,\n1.5,-2,\n\n3.25,4,\n,,\n \t\n5,1200.5,,,,\n,,\n",
        '"x" "y"\n"1" 1.5 -2\n"2" 3.25 4\n"3" 5 1200.5\n',
        'note,y,x\n"a;b\nc",-2,1.5\nd;e,4,3.25\nf;g,1200.5,5\n',
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(saved, content):
    assert numbers(saved(content)) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,\n", "line 3, column 'y': the cell is empty"),
        ("x,y\n\n1,2\n\nn/a,4\n", "line 5, column 'x': 'n/a' is not a finite number"),
        ("x,y\n1,2\n3,inf\n", "line 3, column 'y': 'inf' is not a finite number"),
        ('id,x,y\n"a\nb",1,2\nc,3,?\n', "line 4, column 'y'"),
        (
            "x,y\nmm,mm\n1,2\n3,4\n",
            "line 2, column 'x': 'mm' is not a number; delete a row of units",
        ),
        ("x;y\n1,234;2\n3;4\n", "line 2, column 'x': '1,234' is ambiguous"),
        ('x,y\n"1,234",2.5\n3,4\n', "line 2, column 'x': '1,234' is ambiguous"),
        ("x;y\n1,5;2\n3;1.234\n", "line 3, column 'y': '1.234' is ambiguous"),
        ("x;y\n1,5;2,5\n3.5;4\n", "line 3, column 'x': '3.5' has another decimal mark"),
        ("x,y\n1,2\n3,4\n1,234,5\n6,7\n8,9\n", "line 4, column 3: the table has only 2 columns"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1 does not name all 4 cells of line 2"),
        ("x\n1,5\n3,5\n", "pass --decimal , if commas are decimal marks"),
        ('x,y\n1,2\n"3,4\n5,6\n', "line 3: a quotation mark is never closed"),
        ("x,x,y\n1,2,3\n", "2 columns named 'x'"),
        ("x,yy\n1,2\n", "Unknown column 'y'; did you mean 'yy'"),
        ("x,y\n", "a header but no rows"),
        ("x,y", "a header but no rows"),
        (" \n", "is empty"),
        ("x,y\n1,2\x003\n", "line 2: a NUL character"),
        ("x,y\n1,2\n".encode("utf-16"), "--encoding utf-16"),
    ],
)
def test_a_fault_is_named_with_its_place(saved, content, message):
    with pytest.raises(InputError, match=message):
        numbers(saved(content))


@pytest.mark.parametrize(
    ("content", "dialect", "expected"),
    [
        ("x;y\n1,234;2\n", {"decimal": ","}, [[1.234, 2]]),
        ("x;y\n1,234;2\n", {"decimal": "."}, [[1234, 2]]),
        ("x;y\n1.234,5;1 000\n", {"decimal": ","}, [[1234.5, 1000]]),
        ("x;y\n1,234;0,125\n", {}, [[1.234, 0.125]]),
        ("x;y\n1.234;2\n", {}, [[1.234, 2]]),
        ("a,b\nx,y\n1,2\n", {"header": 2}, [[1, 2]]),
        ("é,x,y\na,1,2\n".encode("cp1252"), {"encoding": "cp1252"}, [[1, 2]]),
        ("x\ty\n1\t2\n".encode("utf-16"), {"encoding": "utf-16"}, [[1, 2]]),
    ],
)
def test_options_and_evidence_settle_what_is_ambiguous(saved, content, dialect, expected):
    assert numbers(saved(content), **dialect) == expected


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,2\n3,4\n", ["1", "2"], 2),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["1", "2", "3"], 2),
        ("# made by hand\n1,2,3\n4,5,6\n", ["1", "2", "3"], 2),
        (",0,1\n0,2.5,3.5\n", ["", "0", "1"], 1),
        ("id,400,410\n1,2.5,3.5\n", ["id", "400", "410"], 1),
    ],
)
def test_a_header_is_told_from_data(saved, content, names, rows):
    read = read_table(saved(content))
    assert (read.names, len(read)) == (names, rows)


@pytest.mark.parametrize(
    "content",
    ["0,1,2\n4.5,1.5,2.5\n", "n/a,2\n3,4\n5,6\n", "spectrum,400,410,420\na,3,1,2\nb,2,2,1\n"],
)
def test_a_first_row_that_could_be_header_or_data_stops_with_the_remedy(saved, content):
    with pytest.raises(InputError, match=r"--header 1 .* --header 0"):
        read_table(saved(content))
    assert len(read_table(saved(content), Dialect(header=0))) == content.count("\n")


@pytest.mark.parametrize("mark", [".", ","])
def test_floats_are_read_back_exactly(saved, mark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-30, 30, size=(500, 2))
    lines = ["x;y", *(f"{x!r};{y!r}".replace(".", mark) for x, y in values.tolist())]
    assert numbers(saved("\n".join(lines))) == values.tolist()


def test_text_stays_as_typed_even_far_down_a_column_of_numbers(saved):
    ids = [*map(str, range(300)), "007", "1e3", "NA", "1.50"]
    read = read_table(saved("tag,x\n" + "".join(f"{name},1\n" for name in ids)))
    assert read.text(0) == ids


def test_a_bad_cell_beyond_the_first_chunk_is_found(saved):
    with pytest.raises(InputError, match="line 300002, column 'y': 'n/a'"):
        numbers(saved("x,y\n" + "1,2\n" * 300_000 + "3,n/a\n"))


def test_two_spellings_of_an_accent_are_one_label(saved):
    read = read_table(saved("site,x\ncafé,1\n cafe\u0301 ,2\n"))
    assert read.codes(0)[1] == ["café"]


def test_limits_are_refused(saved, monkeypatch):
    path = saved("a,b,c\n1,2,3\n")
    monkeypatch.setattr(layout, "MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="3 columns; the limit is 2"):
        read_table(path)
    monkeypatch.setattr(files, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="over the limit"):
        read_table(path)


@pytest.mark.parametrize("odd", ["007", "+7", "-07", '"07"', "7.0", "7"])
def test_an_id_among_integers_stays_as_typed(saved, odd):
    ids = [*map(str, range(300)), odd]
    read = read_table(saved("id,x\n" + "".join(f"{name},1\n" for name in ids)))
    assert read.text(0) == [name.strip('"') for name in ids]


@pytest.mark.parametrize(
    ("row", "message"), [("1,n/a", "line 300003, column 'y'"), ("1,2,3", "line 300003, column 3")]
)
def test_a_file_that_is_parsed_on_all_cores_still_names_the_line_of_a_fault(saved, row, message):
    half = "0.123456,1.654321\n" * 150_000
    assert len(read_table(saved(f"x,y\n{half}\n{half}")).numbers([0, 1])) == 300_000
    with pytest.raises(InputError, match=message):
        read_table(saved(f"x,y\n{half}\n{half}{row}\n{half}")).numbers([0, 1])


def test_a_leading_zero_is_seen_at_either_end_of_the_rows():
    assert parsing.has_plain_integers(b"100,0.05\n0,1e+05\n2,0", ",")
    for body in (b"01,2", b"100,2\n3,04", b"100,2\n+3,4", b"100,2\n\n3,4"):
        assert not parsing.has_plain_integers(body, ",")
