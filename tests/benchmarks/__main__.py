"""Time geoclust beside its peers: ``python -m tests.benchmarks [--quick] [TOPIC ...]``."""

import argparse
import importlib
from pathlib import Path

from threadpoolctl import threadpool_limits

from geoclust.kernels import use_threads


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def cells(row):
    peer = ratio = target = ""
    if row.theirs is not None:
        times = row.theirs / row.ours
        peer = f"{row.peer} {duration(row.theirs)}"
        ratio = f"{times:,.0f}" if times >= 100 else f"{times:.3g}"
        if row.target is not None:
            target = f"{row.target:,.4g}" + (" **missed**" if times < row.target else "")
    peak = "" if row.peak is None else f"peak {row.peak / 2**20:.3g} MiB"
    notes = "; ".join(filter(None, (row.note, peak)))
    return row.job, duration(row.ours), peer, ratio, target, notes


def main():
    topics = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)}; default all")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that it runs")
    arguments = parser.parse_args()
    for topic in arguments.topics or topics:
        suite = importlib.import_module(f"tests.benchmarks.bench_{topic}")
        print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| job | geoclust | peer | ratio | target | notes |\n" + "|---" * 6 + "|")
        # One core against one core, unless a suite asks for more.
        with use_threads(1), threadpool_limits(1):
            for row in suite.rows(arguments.quick):
                print("| " + " | ".join(cells(row)) + " |", flush=True)


if __name__ == "__main__":
    main()
