import json
import subprocess
import sys
from pathlib import Path

import pytest
import sympy

import geoclust as gc
from geoclust.cli.group import COMMANDS
from geoclust.metric import registry
from tests.cli.running import result_of, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

EXPONENTIAL = """density = "r * exp(-r*x)"
variables = { x = "positive" }
parameters = { r = "positive" }
"""
DECLARED = '--variable "x: positive" --parameter "r: positive"'


class Squared(gc.Metric):
    axioms = frozenset({"triangle"})

    def distance(self, a, b):
        return float(((a - b) ** 2).sum())


class Stuck(gc.Metric):
    def distance(self, a, b):
        raise gc.ConvergenceError("The solver is stuck.")


@pytest.fixture(autouse=True)
def plugins(monkeypatch):
    monkeypatch.setitem(registry._registered, "squared", Squared)
    monkeypatch.setitem(registry._registered, "stuck", Stuck)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f" {command} [OPTIONS]" in run(f"{command} --help").stdout


@pytest.mark.parametrize("arguments", [["--help"], ["cluster", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    script = (
        f"import sys; from geoclust.cli import main; main({arguments}, standalone_mode=False); "
        "sys.exit(str({'numpy', 'pandas', 'sympy'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.strip()
        == b"set()"
    )


def test_a_mistyped_command_gets_the_near_one():
    outcome = run("clutser")
    assert (outcome.exit_code, "did you mean 'cluster'" in outcome.stderr) == (2, True)


def test_a_failed_solver_has_status_1():
    outcome = run("distances - --metric stuck", "x\n1\n2\n")
    assert (outcome.exit_code, "stuck" in outcome.stderr) == (1, True)


def test_warnings_are_plain_lines():
    outcome = run("cluster - -k 3", "x\n0\n0\n5\n5\n")
    assert outcome.exit_code == 0
    assert [line for line in outcome.stderr.splitlines() if line.startswith("Warning: ")]
    assert ".py" not in outcome.stderr


def test_metrics_and_families_are_listed():
    assert [metric["name"] for metric in result_of("metrics")["metrics"]] == gc.list_metrics()
    assert "ospa(cutoff, p=2" in run("metrics").stdout
    families = {family["name"]: family for family in result_of("families")["families"]}
    assert list(families) == gc.list_families()
    assert families["normal"]["parameters"] == {"mu": "real", "sigma": "positive"}
    assert "[n=10]" in run("families").stdout


@pytest.mark.parametrize(
    "source",
    [
        "exponential.toml",
        f'--density "r * exp(-r*x)" {DECLARED}',
        f'--density "c * r * exp(-c*r*x)" --constant c=1/2 {DECLARED}',
    ],
)
def test_derive_takes_a_density_from_a_file_or_from_options(source):
    Path("exponential.toml").write_text(EXPONENTIAL)
    entry = result_of(f"derive {source}")["fisher_metric"]["r,r"]
    assert sympy.sympify(entry) == sympy.Symbol("r") ** -2


def test_derive_writes_a_module_that_runs():
    assert run("derive binomial --param n=4 --alpha -1 --format python --out m.py").exit_code == 0
    module = {}
    exec(Path("m.py").read_text("utf-8"), module)
    assert module["fisher_metric"]([0.5])[0, 0] == pytest.approx(16)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("derive", "either FAMILY or --density"),
        ("derive gama", "did you mean 'gamma'"),
        ("derive --density r", "Declare its names"),
        ('derive --density r --variable "x positive"', "NAME: DOMAIN"),
        (f'derive --density "exp(-r*y)" {DECLARED}', "'y'"),
        ("derive exponential --alpha 1+", "1+"),
        ("verify absent.toml", "Cannot read absent.toml"),
        ("verify typo.toml", "did you mean 'parameters'"),
        ("verify broken.toml", "line 4"),
        ("new-plugin ospa", "is taken"),
    ],
)
def test_bad_input_has_status_2(arguments, message):
    Path("typo.toml").write_text(EXPONENTIAL.replace("parameters", "paramters"))
    Path("broken.toml").write_text(EXPONENTIAL + "[claims\n")
    outcome = run(arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr


@pytest.mark.parametrize(("claim", "status"), [("1/r^2", 0), ("2/r^2", 1)])
def test_verify_says_by_its_status_whether_the_claims_hold(claim, status):
    Path("claims.toml").write_text(f'{EXPONENTIAL}[claims.fisher_metric]\n"r,r" = "{claim}"\n')
    assert run("verify claims.toml").exit_code == status
    assert json.loads(run("verify claims.toml --json").stdout)["passed"] == (status == 0)


def test_check_metric_says_by_its_status_whether_the_promises_hold():
    assert run("check-metric euclidean").exit_code == 0
    outcome = run("check-metric squared --data -", "x\n0\n1\n2\n")
    assert (outcome.exit_code, "triangle" in outcome.stdout) == (1, True)


def test_new_plugin_writes_a_package():
    assert "pip install -e ./my-distance" in run("new-plugin my-distance").stdout
    assert Path("my-distance/pyproject.toml").is_file()


@pytest.mark.parametrize("alpha", ["nan", "NaN", "inf", "-inf", "oo", "1e999"])
def test_derive_refuses_an_alpha_that_is_not_finite(alpha):
    outcome = run(f"derive normal --alpha={alpha}")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "finite" in outcome.stderr
