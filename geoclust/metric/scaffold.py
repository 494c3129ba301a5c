"""Write a new plugin: an installable package with a metric, its entry point and a test."""

import keyword
import re
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

from geoclust.errors import InputError
from geoclust.metric.registry import list_metrics

MAX_NAME_LENGTH = 50
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "metric.py": "$module/__init__.py",
    "test.py": "tests/test_$module.py",
}


def write_plugin(name: str, folder: str | PathLike[str] | None = None) -> Path:
    """Write a package that provides the metric ``name`` into ``folder``, and return that folder.

    The folder is ``name`` by default, and must be new or empty. The package is called
    ``geoclust-<name>``.
    """
    _check_name(name)
    root = Path(name if folder is None else folder)
    cls = "".join(word.capitalize() for word in re.split("[-_]", name))
    words = {
        "name": name,
        "module": f"geoclust_{name.replace('-', '_')}",
        "cls": f"{cls}Distance" if keyword.iskeyword(cls) else cls,
    }
    try:
        if root.exists() and any(root.iterdir()):
            raise InputError(f"{root} is not empty; choose another folder.")
        for source, target in _FILES.items():
            text = (files("geoclust.metric") / "templates" / f"{source}.in").read_text("utf-8")
            path = root / Template(target).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(Template(text).substitute(words))
    except OSError as error:
        raise InputError(f"Cannot write to {root}: {error.strerror}.") from error
    return root


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError(
            f"{name!r:.60} cannot name a metric. Use up to {MAX_NAME_LENGTH} lower-case letters, "
            "digits and hyphens, beginning with a letter, as in 'my-distance'."
        )
    if name in list_metrics() or name == "plugins":
        raise InputError(f"The name {name!r} is taken; choose another.")
