import subprocess
import sys

import pytest

import geoclust as gc
from geoclust.metric import describe_metrics, registry

SOUND = """
import geoclust
class Thing(geoclust.Metric):
    'A scaled gap.'
    axioms = {"symmetry"}
    def __init__(self, scale, offset=0):
        self.scale, self.offset = scale, offset
    def distance(self, a, b):
        return self.scale * abs(a - b)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a package with one metric, as pip would leave it."""

    def install(package, name, source):
        (tmp_path / f"{package}.py").write_text(source)
        (folder := tmp_path / f"{package}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[geoclust.metrics]\n{name} = {package}:Thing\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry._installed.cache_clear()

    yield install
    registry._installed.cache_clear()


def described():
    return {description.name: description for description in describe_metrics()}


def test_a_plugin_is_found_and_described(install):
    install("gaps", "gap", SOUND)
    assert gc.get_metric("gap", scale=2).distance(1, 4) == 6
    assert described()["gap"].to_dict() == {
        "name": "gap",
        "package": "gaps",
        "parameters": ("scale", "offset=0"),
        "axioms": ("symmetry",),
        "kind": "object",
        "mean": "medoid",
        "summary": "A scaled gap.",
        "error": None,
    }


@pytest.mark.parametrize(
    ("package", "source", "cause"),
    [
        ("needy", "import no_such_module", "ModuleNotFoundError"),
        ("quitter", "raise SystemExit(3)", "SystemExit"),
        ("impostor", "Thing = 1", "not a subclass"),
    ],
)
def test_a_broken_plugin_is_reported_and_harms_no_other(install, package, source, cause):
    install(package, "broken", source)
    with pytest.raises(gc.InputError, match=f"'broken' of {package} .*{cause}"):
        gc.get_metric("broken")
    descriptions = described()
    assert cause in descriptions["broken"].error
    assert descriptions["euclidean"].mean == "exact"


def test_two_plugins_with_one_name_are_both_named(install):
    install("first", "gap", SOUND)
    install("second", "gap", SOUND)
    with pytest.raises(gc.InputError, match=r"(first and second|second and first) both define"):
        gc.get_metric("gap", scale=1)
    assert "both define" in described()["gap"].error


def test_listing_imports_no_plugin():
    code = "import geoclust, sys; assert 'ospa' in geoclust.list_metrics(); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert b"geoclust_plugins" not in result.stdout


def test_a_class_is_registered_by_hand(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    gc.register_metric("mine", cls := type("Mine", (gc.Metric,), {}))
    assert isinstance(gc.get_metric("mine"), cls)
    with pytest.raises(gc.InputError, match="taken by the package geoclust"):
        gc.register_metric("ospa", cls)
    with pytest.raises(gc.InputError, match="needs a subclass"):
        gc.register_metric("other", cls())


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("opsa", {}, "did you mean 'ospa'"),
        ("ospa", {"cutof": 1}, "did you mean 'cutoff'"),
        ("ospa", {}, "needs the parameter 'cutoff'"),
    ],
)
def test_a_wrong_name_or_parameter_gets_a_suggestion(name, parameters, message):
    with pytest.raises(gc.InputError, match=message):
        gc.get_metric(name, **parameters)
