"""A plugin can bring a kind of point, and learns what a built-in kind needs from it."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import geoclust as gc
from geoclust.metric import registry
from tests.cli.running import labels_of, result_of, run

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/rotations.py"))


class Gaps(gc.Metric):
    def distance(self, a, b):
        return float(np.abs(np.asarray(a, float) - np.asarray(b, float)).sum())


class Nodes(Gaps):
    kind = gc.Kind.NODE


class Laws(Gaps):
    kind = "distribution"


class Gammas(Laws):
    family = "gamma"

    def distance(self, a, b):
        gc.get_family("gamma").check_points(np.array([a, b]))
        return super().distance(np.log(a), np.log(b))


@pytest.fixture(autouse=True)
def plugins(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    for cls in (EXAMPLE["Angle"], Nodes, Laws, Gammas):
        gc.register_metric(cls.__name__.lower(), cls)


@pytest.fixture
def headings():
    """Two groups, of which the first lies across the jump from 180 to −180 degrees."""
    frame = pd.DataFrame(
        {"roll": [0, 5, 0, 9, 0, 4], "yaw": [178, -177, 179, 20, 25, 15], "pitch": 10.0}
    )
    frame.to_csv("headings.csv", index=False)
    return Rotation.from_euler("ZYX", frame[["yaw", "pitch", "roll"]].to_numpy(), degrees=True)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_an_own_kind_is_read_stored_and_drawn_by_the_commands(headings, suffix):
    job = f"headings.csv --metric angle -k 2 --centers centres.{suffix} --plot groups.svg"
    assert labels_of(f"cluster {job}") == [0, 0, 0, 1, 1, 1]
    assert "yaw" in Path("groups.svg").read_text()
    again = f"assign headings.csv --metric angle --centers centres.{suffix}"
    assert result_of(again)["labels"] == result_of(f"cluster {job}")["labels"]


def test_an_own_kind_validates_and_samples(headings):
    metric = EXAMPLE["Angle"]()
    expected = (headings[0].inv() * headings[3]).magnitude()
    assert metric.pairwise([headings[0], headings[3]])[0, 1] == pytest.approx(expected)
    with pytest.raises(gc.PointError, match="Point 1 is not of unit length"):
        metric.pairwise([[0, 0, 0, 1], [0, 0, 0, 2]])
    assert run("check-metric angle").exit_code == 0


@pytest.mark.parametrize(
    ("command", "need"),
    [
        ("check-metric nodes", "graph"),
        ("check-metric laws", "family"),
        ("cluster rows.csv --metric laws -k 2 --group g --fit", "family"),
    ],
)
def test_an_unmet_need_says_what_to_add(command, need):
    Path("rows.csv").write_text("g,x\na,1\na,2\nb,5\nb,9\n")
    outcome = run(command)
    assert outcome.exit_code != 0
    assert f"needs the attribute '{need}'" in " ".join(outcome.output.split())


@pytest.mark.parametrize("metric", ["nodes", "laws"])
def test_a_need_is_not_asked_for_until_it_is_used(metric):
    Path("rows.csv").write_text("x\n1\n2\n50\n51\n")
    assert labels_of(f"cluster rows.csv --metric {metric} -k 2 --plot out.svg") == [0, 0, 1, 1]


def test_a_plugins_distributions_are_drawn_from_its_family():
    assert run("check-metric gammas").exit_code == 0
