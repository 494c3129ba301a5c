import runpy
from pathlib import Path

import numpy as np
import pytest

import geoclust as gc


@pytest.fixture(scope="module")
def dtw():
    return runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/dtw.py"))["DTW"]()


def every_warping_cost(a, b):
    cost = ((a[0] - b[0]) ** 2).sum()
    if len(a) == len(b) == 1:
        yield cost
    for rest, other in [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]:
        if len(rest) and len(other):
            yield from (cost + more for more in every_warping_cost(rest, other))


def test_distance_is_the_cheapest_of_all_warpings(dtw):
    rng = np.random.default_rng(0)
    for m, n in [(1, 1), (1, 4), (3, 5), (5, 5)]:
        a, b = rng.normal(size=(m, 2)), rng.normal(size=(n, 2))
        assert dtw.distance(a, b) ** 2 == pytest.approx(min(every_warping_cost(a, b)))


def test_it_keeps_the_contract_and_breaks_the_triangle_inequality(dtw):
    report = gc.check_metric(dtw)
    assert report.passed, report
    assert "triangle" not in report.undeclared


def test_the_barycenter_of_shifted_peaks_is_one_peak(dtw):
    assert dtw.mean([[0, 2, 0, 0], [0, 0, 4, 0]]).max() == 3


def test_k_means_tells_peaks_from_troughs_wherever_they_lie(dtw):
    series = [sign * np.eye(8 + k)[1 + k] for sign in (1, -1) for k in range(5)]
    labels = gc.FrechetKMeans(n_clusters=2, metric=dtw, random_state=0).fit(series).labels_
    assert labels.tolist() in ([0] * 5 + [1] * 5, [1] * 5 + [0] * 5)
