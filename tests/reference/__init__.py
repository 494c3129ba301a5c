"""Values computed independently of geoclust, by closed forms, brute force or other solvers."""

import json
from pathlib import Path


def cases(name, kind=None):
    """Return the cases of one file of this folder, or only those of one kind."""
    listed = json.loads((Path(__file__).parent / f"{name}.json").read_text())
    return [case for case in listed if kind is None or case["kind"] == kind]
