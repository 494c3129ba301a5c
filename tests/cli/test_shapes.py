import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from geoclust.cli import main
from geoclust.datasets import rat_skulls
from geoclust.io import read_landmarks
from geoclust.shapes import align
from tests.cli.running import result_of

X, AGES = rat_skulls(10, noise=2, random_state=0)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(arguments):
    return CliRunner().invoke(main, ["shapes", *arguments.split()], catch_exceptions=False)


def save_tps(shapes=X, extras=()):
    with Path("a.tps").open("w") as file:
        for i, shape in enumerate(shapes):
            points = "\n".join(f"{x} {y}" for x, y in shape)
            extra = dict(extras).get(i, "")
            file.write(f"LM=8\n{points}\nID==r{i % 2}\nIMAGE={i}.png\n{extra}\n")


def rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_results_carry_record_id_and_image_and_shared_ids_stay_apart():
    save_tps()
    result = run("a.tps -k 2 --json --out labels.csv --centers centres.csv --plot a.svg")
    found = json.loads(result.stdout)
    assert (found["labels"], found["records"]) == (AGES.tolist(), list(range(1, 11)))
    assert found["ids"] == ["=r0", "=r1"] * 5
    assert rows("labels.csv")[9] == {"record": "10", "id": "'=r1", "image": "9.png", "label": "1"}
    centres = [[float(row["x"]), float(row["y"])] for row in rows("centres.csv")]
    averages = align(X).shapes.reshape(2, 5, 8, 2).mean(axis=1)
    np.testing.assert_allclose(centres, averages.reshape(-1, 2), atol=5e-4)
    assert "principal axis 1" in Path("a.svg").read_text()


@pytest.mark.parametrize("name", ["aligned.csv", "aligned.tps", "aligned.json", "aligned.npy"])
def test_the_aligned_shapes_can_be_read_back(name):
    save_tps()
    assert run(f"a.tps -k 2 --keep-size --aligned {name}").exit_code == 0
    np.testing.assert_allclose(read_landmarks(name).landmarks, align(X, keep_size=True).shapes)


@pytest.mark.parametrize("name", ["centres.csv", "centres.json"])
def test_the_mean_shapes_are_centres_that_other_commands_read(name):
    save_tps()
    assert run(f"a.tps -k 2 --centers {name}").exit_code == 0
    for command in (f"assign a.tps --centers {name}", f"cluster a.tps -k 2 --init {name}"):
        assert result_of(f"{command} --metric procrustes")["labels"] == AGES.tolist()


def test_an_array_is_clustered_and_labels_can_be_one():
    np.savez("a.npz", skulls=X, age=AGES)
    assert result_of("shapes a.npz -k 2 --truth age --out labels.npy")["ari"] == 1
    assert np.load("labels.npy").tolist() == AGES.tolist()
    np.save("turned.npy", X.transpose(1, 2, 0))
    assert "not (2, 10)" in run("turned.npy -k 2").stderr


def test_the_ids_of_a_tps_file_can_be_the_truth():
    save_tps(X[[0, 5, 1, 6, 2, 7]])
    assert result_of("shapes a.tps -k 2 --truth ID")["ari"] == 1


def test_alpha_is_given_as_for_any_other_command():
    save_tps()
    forms = ("--alpha 0.7", "--param alpha=0.7")
    own, typed = (result_of(f"shapes a.tps -k 2 --metric alpha-geodesic {f}") for f in forms)
    assert own == typed


@pytest.mark.parametrize("header", ["scan,w,x,y", "scan,w,u,v", "scan,w,x1,y1,x2,y2"])
def test_any_table_of_shapes_takes_a_group_and_weights(header):
    segments, weights = [[0, 0, 2, 0], [5, 5, 5, 11]], [1, 3]
    width = header.count(",") - 1
    lines = [
        ",".join(map(str, [f"s{i}", weights[i], *row]))
        for i in range(2)
        for row in np.reshape(segments[i], (-1, width))
    ]
    Path("a.csv").write_text("\n".join([header, *lines]))
    options = "--metric procrustes --param keep_size=true --group scan --sample-weight w"
    # The lengths 2 and 6 have the weighted mean 5, and a length L has the size L / √2.
    assert result_of(f"cluster a.csv -k 1 {options}")["inertia"] == pytest.approx((9 + 3) / 2)


def test_long_and_wide_tables_give_the_same_result():
    long = [f"s{i},{AGES[i]},{k},{x},{y}" for i in range(10) for k, (x, y) in enumerate(X[i])]
    wide = [",".join(map(str, [f"s{i}", AGES[i], *X[i].ravel()])) for i in range(10)]
    Path("long.csv").write_text("\n".join(["specimen,age,landmark,x,y", *long]))
    Path("wide.csv").write_text(
        "\n".join(["id,age," + ",".join(f"x{k},y{k}" for k in range(8)), *wide])
    )
    first, second = (result_of(f"shapes {name}.csv -k 2 --truth age") for name in ("long", "wide"))
    assert first | {"columns": []} == second | {"columns": []}
    assert (first["ari"], first["columns"]) == (1, ["x", "y"])


def test_specimens_with_missing_landmarks_are_named_or_left_out():
    shapes = X.copy()
    shapes[2, 4] = -1
    save_tps(shapes)
    refused = run("a.tps -k 2")
    assert refused.exit_code == 2
    assert "record 3 ('=r0', '2.png') lacks 5" in refused.stderr
    found = json.loads(run("a.tps -k 2 --drop-missing --json").stdout)
    assert (found["dropped"], found["records"][:3]) == ([3], [1, 2, 4])


def test_curves_mirror_images_and_mixed_scales_are_reported():
    shapes = X.copy()
    shapes[6, :, 1] *= -1
    save_tps(shapes, {0: "SCALE=2", 1: "CURVES=1\nPOINTS=1\n0 0"})
    result = run("a.tps -k 2 --reflect --json")
    assert json.loads(result.stdout)["labels"] == AGES.tolist()
    for message in ("curves of 1 of 10", "9 of 10 specimens have no SCALE=", "flipped: record 7"):
        assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-k 2 --keep-size", "do without --keep-size"),
        ("-k 2 --alpha 0.7", "would ignore alpha"),
        ("-k 2 --param alfa=1", "alpha"),
        ("-k 2 --centers c.npy", "not as .npy"),
        ("-k 11", "11 clusters from 10 specimens"),
        ("-k 2 --truth age", "is a TPS file"),
        ("-k 2 --aligned a.tps", "is an input"),
        ("-k 2 --plot a.bmp", "must end in"),
    ],
)
def test_bad_input_exits_with_status_two(arguments, message):
    save_tps(extras={0: "SCALE=2"})
    result = run(f"a.tps {arguments}")
    assert result.exit_code == 2
    assert message in result.stderr
