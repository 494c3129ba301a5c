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


@pytest.mark.parametrize("name", ["aligned.csv", "aligned.tps"])
def test_the_aligned_shapes_can_be_read_back(name):
    save_tps()
    assert run(f"a.tps -k 2 --keep-size --aligned {name}").exit_code == 0
    np.testing.assert_allclose(read_landmarks(name).landmarks, align(X, keep_size=True).shapes)


def test_long_and_wide_tables_give_the_same_result():
    long = [f"s{i},{AGES[i]},{k},{x},{y}" for i in range(10) for k, (x, y) in enumerate(X[i])]
    wide = [",".join(map(str, [f"s{i}", AGES[i], *X[i].ravel()])) for i in range(10)]
    Path("long.csv").write_text("\n".join(["specimen,age,landmark,x,y", *long]))
    Path("wide.csv").write_text(
        "\n".join(["id,age," + ",".join(f"x{k},y{k}" for k in range(8)), *wide])
    )
    first, second = (run(f"{name}.csv -k 2 --truth age --json").stdout for name in ("long", "wide"))
    assert first == second
    assert json.loads(first)["ari"] == 1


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
