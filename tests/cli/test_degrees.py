import math
from pathlib import Path

import pytest

from tests.cli.running import labels_of, result_of, run

FIT = "--metric fisher-rao --param family=von-mises --group station --fit"


@pytest.fixture(autouse=True)
def winds(in_empty_folder):
    """Two files, each with a station of east winds and one of west winds."""
    for name in "ab":
        rows = [f"{name}{mean},{mean + turn}\n" for mean in (90, 270) for turn in (-11, -2, 4, 9)]
        Path(f"{name}.csv").write_text("station,direction\n" + "".join(rows))


@pytest.mark.parametrize("command", ["cluster -k 2", "cluster -k 2 --drop-failed", "distances"])
def test_degrees_stop_a_fit_until_the_unit_is_given(command):
    refused = run(f"{command} a.csv {FIT}")
    assert refused.exit_code == 2
    assert "--degrees" in refused.stderr
    assert run(f"{command} a.csv {FIT} --radians").exit_code == 0


@pytest.mark.parametrize("where", ["", "--scheduler local"])
def test_east_is_told_from_west(where):
    assert labels_of(f"cluster a.csv b.csv -k 2 {FIT} --degrees {where}") == [0, 1, 0, 1]


def test_centres_are_in_radians_and_take_new_samples_in_degrees():
    result_of(f"cluster a.csv -k 2 {FIT} --degrees --centers c.csv")
    rows = [line.split(",") for line in Path("c.csv").read_text().splitlines()]
    means = sorted(float(row[rows[0].index("mu")]) for row in rows[1:])
    assert means == pytest.approx([-math.pi / 2, math.pi / 2], abs=1e-3)
    assert result_of(f"assign b.csv {FIT} --degrees --centers c.csv")["inertia"] < 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "go with --fit"), ("--metric bures-wasserstein --group station --fit", "of angles")],
)
def test_degrees_are_never_ignored(options, message):
    assert message in run(f"cluster a.csv -k 2 --degrees {options}").stderr
