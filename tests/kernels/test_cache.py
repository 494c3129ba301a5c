import os
import subprocess
import sys

import pytest

from geoclust.kernels import cache

CALLER = """
from callee import inner
from geoclust.kernels import kernel

@kernel
def outer(x):
    return inner(x)

print(outer(1.0))
"""
LAZY = """
import callee
__getattr__, __dir__ = lambda name: getattr(callee, name), lambda: ["inner"]
"""
CALLEE = """
from geoclust.kernels import subroutine

@subroutine
def inner(x):
    return x + {}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEOCLUST_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start(tmp_path, *arguments):
    command = [sys.executable, "-B", str(tmp_path / "caller.py"), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("lazily", [False, True])
def test_processes_share_a_kernel_until_its_callee_changes(tmp_path, folder, lazily):
    caller = CALLER.replace("from callee import inner", "import lazy").replace(
        "inner", "lazy.inner"
    )
    (tmp_path / "caller.py").write_text(caller if lazily else CALLER)
    (tmp_path / "lazy.py").write_text(LAZY)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    racers = [start(tmp_path), start(tmp_path)]
    assert [racer.communicate()[0] for racer in racers] == ["2.0\n"] * 2
    assert start(tmp_path).communicate() == ("2.0\n", "")
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    result, messages = start(tmp_path).communicate()
    assert result == "6.0\n"
    assert "Compiling" in messages


@pytest.mark.parametrize("damage", [lambda b: b[:-3], lambda b: b"", lambda b: b[:-1] + b"?"])
def test_a_damaged_entry_counts_as_missing(folder, damage):
    cache.store("key", b"machine code")
    assert cache.load("key") == b"machine code"
    (entry,) = folder.glob("*/key")
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load("key") is None


def test_a_folder_that_cannot_be_written_only_forgets(folder):
    folder.write_text("a file where the folder should be")
    cache.store("key", b"entry")
    assert cache.load("key") is None


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_the_folder_is_private_and_not_trusted_otherwise(folder):
    cache.store("key", b"entry")
    (private,) = folder.iterdir()
    assert private.stat().st_mode & 0o077 == 0
    private.chmod(0o777)
    assert cache.load("key") is None


CLOSURES = """
import sys
from geoclust.kernels import kernel, subroutine

@subroutine
def double(x):
    return 2 * x

@subroutine
def triple(x):
    return 3 * x

def make(inner):
    @kernel
    def outer(x):
        return inner(x)
    return outer

print(*(make(globals()[name])(1.0) for name in sys.argv[1:]))
"""


def test_closures_compiled_apart_keep_their_own_code(tmp_path, folder):
    (tmp_path / "caller.py").write_text(CLOSURES)
    apart = [start(tmp_path, "double"), start(tmp_path, "triple")]
    assert [process.communicate()[0] for process in apart] == ["2.0\n", "3.0\n"]
    assert start(tmp_path, "double", "triple").communicate() == ("2.0 3.0\n", "")
