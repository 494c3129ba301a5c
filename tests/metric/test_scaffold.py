import os
import subprocess
import sys
import tomllib

import pytest

import geoclust as gc
from geoclust.metric import write_plugin


def test_the_new_package_passes_its_own_test_and_declares_its_metric(tmp_path):
    root = write_plugin("city-block", tmp_path / "new")
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    module, cls = project["entry-points"]["geoclust.metrics"]["city-block"].split(":")
    assert f"class {cls}(" in (root / module / "__init__.py").read_text()
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": ""}
    run = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=root, env=environment, capture_output=True, text=True
    )
    assert "2 passed" in run.stdout, run.stdout


@pytest.mark.parametrize("name", ["none", "lambda", "l2_norm", "x"])
def test_every_accepted_name_gives_valid_python(tmp_path, name):
    sources = list(write_plugin(name, tmp_path).rglob("*.py"))
    assert len([compile(path.read_text(), path, "exec") for path in sources]) == 2


@pytest.mark.parametrize(
    "name", ["", "2d", "My Metric", "../up", "a--b", "a-", 'a"b', "é", "a\n", "a" * 51, "ospa"]
)
def test_a_bad_name_is_refused_and_nothing_is_written(tmp_path, name):
    with pytest.raises(gc.InputError, match="name"):
        write_plugin(name, tmp_path / "new")
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for folder in (tmp_path, tmp_path / "README.md"):
        with pytest.raises(gc.InputError, match=r"not empty|Cannot write"):
            write_plugin("mine", folder)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
