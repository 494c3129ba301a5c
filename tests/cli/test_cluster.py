import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tests.cli.running import labels_of, result_of, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

OSPA = "--metric ospa --param cutoff=5 --group scan"
SCANS = "scan,kind,x,y\n007,p,0,0\n007,p,1,0\nb,q,9,9\n=c,p,0,1\n=c,p,1,1\nd,q,9,11\ne,r,,\n"
BLOBS = "x,y\n0,0\n0,1\n10,0\n10,1\n5,20\n5,21\n"


def test_json_alone_is_on_standard_output():
    Path("s.csv").write_text(SCANS)
    outcome = run(f"cluster s.csv -k 3 {OSPA} --truth kind --json")
    result = json.loads(outcome.stdout)
    assert result["ids"] == ["007", "b", "=c", "d", "e"]
    # Two pairs of sets lie 1/2 and 1 from their midpoints, and the empty set is alone.
    assert result["inertia"] == pytest.approx(2 * 0.5**2 + 2 * 1**2)
    assert (result["ari"], type(result["n_iter"])) == (1, int)
    assert "Using the columns x, y" in outcome.stderr


@pytest.mark.parametrize("centres", ["c.csv", "c.json"])
def test_centres_are_read_back_by_assign_and_init(centres):
    Path("s.csv").write_text(SCANS)
    first = result_of(f"cluster s.csv -k 3 {OSPA} --columns x,y --centers {centres} --out l.csv")
    for command in (f"assign s.csv --centers {centres}", f"cluster s.csv -k 3 --init {centres}"):
        again = result_of(f"{command} {OSPA} --columns y,x")
        assert again["labels"] == first["labels"]
        assert again["inertia"] == pytest.approx(first["inertia"])
    ids = ["007", "b", "'=c", "d", "e"]
    rows = [f"{name},{label}" for name, label in zip(ids, first["labels"], strict=True)]
    assert Path("l.csv").read_text().splitlines() == ["id,label", *rows]


@pytest.mark.parametrize(("method", "inertia"), [("k-means", 1.5), ("medoids", 3)])
def test_a_range_of_k_is_settled_by_silhouette(method, inertia):
    result = result_of(f"cluster - -k 2..5 --method {method}", BLOBS)
    assert (result["k"], result["choice"]["ks"]) == (3, [2, 3, 4, 5])
    assert result["inertia"] == pytest.approx(inertia)


def test_mini_batches_find_plain_groups():
    assert labels_of("cluster - -k 3 --method mini-batch", BLOBS) == [0, 0, 1, 1, 2, 2]


def test_sample_weights_count_as_repeats():
    result = result_of("cluster - -k 1 --sample-weight n", "x,n\n0,1\n4,3\n")
    assert result["inertia"] == pytest.approx(3**2 + 3 * 1**2)


def test_labels_can_go_to_standard_output():
    assert run("cluster - -k 1 --out -", "id,x\na,1\nb,2\n").stdout == "id,label\na,0\nb,0\n"


@pytest.mark.parametrize(
    ("name", "start"), [("p.png", b"\x89PNG"), ("p.SVG", b"<?xml"), ("p.pdf", b"%PDF")]
)
def test_a_picture_is_saved(name, start):
    assert run(f"cluster - -k 2..3 --plot {name}", BLOBS).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"s.csv -k 9 {OSPA}", "Cannot make 9 clusters from 5 points"),
        ("s.csv -k 2 --metric opsa", "did you mean 'ospa'"),
        ("s.csv -k 2 --metric ospa --param cutof=1", "did you mean 'cutoff'"),
        ("s.csv -k 2 --metric ospa --group scan", "these points suggest cutoff="),
        ("s.csv -k 2 --metric ospa --param cutoff=one --group scan", "cutoff"),
        ("s.csv -k 2 --metric ospa --param cutoff", "NAME=VALUE"),
        (f"s.csv -k 2 {OSPA} --truth knid", "did you mean 'kind'"),
        (f"s.csv -k 2 {OSPA} --out s.csv", "s.csv is an input"),
        (f"s.csv -k 2 {OSPA} --plot p.doc", ".png"),
        (f"s.csv -k 2 {OSPA} --out - --json", "Only one result"),
        (f"s.csv -k 2 {OSPA} --censored kind", "go with --fit"),
        (f"s.csv -k 5..2 {OSPA}", "a range such as 2..10"),
        ("absent.csv -k 2 --out no/l.csv", "the folder"),
        ("absent.csv -k 2", "Cannot read absent.csv"),
        ("a*.csv -k 2", "No file matches"),
        ("book.xlsx -k 2", "save the table as CSV"),
        (
            "n.csv -k 1 --metric fisher-rao --param family=normal",
            "Point 'bad' (n.csv, line 4) has sigma",
        ),
    ],
)
def test_bad_input_gets_one_sentence_and_status_2(arguments, message):
    Path("s.csv").write_text(SCANS)
    Path("n.csv").write_text("id,mu,sigma\nfine,0,1\n\nbad,1,-1\n")
    outcome = run(f"cluster {arguments}")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr.splitlines()[-1]
    assert Path("s.csv").read_text() == SCANS


@given(
    seed=st.integers(0, 2**16),
    marks=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Radar scans"], ["Scans, day 2", ""], ["Rows: 24", "Tool: x", ""]]),
    case=st.sampled_from([str, str.upper, " {} ".format]),
    order=st.permutations(range(4)),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_any_mixture_of_forms_gives_the_clean_result(seed, marks, end, title, case, order, flags):
    (separator, decimal), (has_bom, quoted, trailing, gaps, interleaved) = marks, flags
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(8, 3, 2)).round(4).tolist()
    rows = [
        [f"{scan:03}", "a b", *(repr(x).replace(".", decimal) for x in points[scan][i])]
        for scan, i in sorted(np.ndindex(8, 3), key=lambda pair: pair[interleaved])
    ]
    lines = [*title]
    for row in [list(map(case, ["scan", "note", "x", "y"])), *rows]:
        cells = [f'"{row[j]}"' if quoted else row[j] for j in order]
        lines.append(separator.join(cells + [""] * trailing))
        if gaps and rng.random() < 0.2:
            lines.append(separator * rng.integers(0, 4))
    messy = ("\ufeff" * has_bom + end.join(lines)).encode()
    clean = json.dumps({f"{scan:03}": rows for scan, rows in enumerate(points)})
    found = result_of(f"cluster - -k 3 {OSPA}", messy)
    expected = result_of("cluster - -k 3 --metric ospa --param cutoff=5", clean)
    assert (found["ids"], found["labels"]) == (expected["ids"], expected["labels"])
    assert found["inertia"] == pytest.approx(expected["inertia"])


def test_files_on_a_scheduler_give_the_local_result():
    distributed = pytest.importorskip("distributed")
    Path("1.csv").write_text("id,n,x\na,1,0\nb,1,10\n")
    Path("2.csv").write_text("x;id;n\n4;c;3\n11;d;1\n")
    local = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(**local, dashboard_address="127.0.0.1:0") as cluster:
        command = f"cluster ?.csv -k 2 --sample-weight n --scheduler {cluster.scheduler_address}"
        result = result_of(command)
        Path("3.csv").write_text("id,n,x\ne,1,n/a\n")
        failed = run(command)
    assert (result["ids"], result["inertia"]) == ([*"abcd"], pytest.approx(12 + 0.5))
    assert result["labels"] in ([0, 1, 0, 1], [1, 0, 1, 0])
    assert failed.exit_code == 2
    assert "3.csv, line 2, column 'x'" in failed.stderr
