"""Run the geoclust command in this process."""

import json
import shlex

from click.testing import CliRunner

from geoclust.cli import main


def run(arguments, stdin=None):
    return CliRunner().invoke(main, shlex.split(arguments), input=stdin, catch_exceptions=False)


def result_of(arguments, stdin=None):
    outcome = run(f"{arguments} --json", stdin)
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def labels_of(arguments, stdin=None):
    """Return the labels, renumbered in order of first appearance."""
    labels = result_of(arguments, stdin)["labels"]
    return list(map(list(dict.fromkeys(labels)).index, labels))
