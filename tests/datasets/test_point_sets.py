import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import geoclust as gc
from geoclust.datasets import radar_patterns, radar_scans, swapped_pairs


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "docs" / "examples" / f"{name}.py"))


def test_scans_hold_their_target_and_up_to_two_false_points():
    scans, labels = radar_scans(60, noise=0, random_state=0)
    assert np.bincount(labels).tolist() == [30, 30]
    assert {len(scan) for scan in scans} == {9, 10, 11}
    for scan, pattern in zip(scans, radar_patterns()[labels], strict=True):
        assert cdist(pattern, scan).min(axis=1).max() == 0
        assert np.abs(scan).max() <= 1


def test_points_are_seen_with_the_probability_of_detection():
    scans, _ = radar_scans(400, detection=0.5, max_false=0, random_state=0)
    assert np.mean([len(scan) for scan in scans]) == pytest.approx(4.5, abs=0.3)


def test_pairs_have_the_papers_means_in_either_order():
    pairs, labels = swapped_pairs(40, noise=0, random_state=0)
    assert {(label, *pair.ravel()) for label, pair in zip(labels, pairs, strict=True)} == {
        (0, 2, 2, 4, 4),
        (0, 4, 4, 2, 2),
        (1, 4, 2, 6, 0),
        (1, 6, 0, 4, 2),
    }


@pytest.mark.parametrize(
    ("generate", "name", "value"),
    [
        (radar_scans, "n_scans", 2.5),
        (radar_scans, "max_false", -1),
        (radar_scans, "detection", 2),
        (swapped_pairs, "noise", np.nan),
    ],
)
def test_bad_options_are_named(generate, name, value):
    with pytest.raises(gc.InputError, match=name):
        generate(**{name: value})


def test_experiment_1_recovers_the_groups_and_the_targets():
    radar = example("radar_scans")
    for seed in range(5):
        groups, found, _ = radar["score"](seed)
        assert groups
        assert found[-1]
    assert len(radar["draw"](0).axes) == 12


def test_experiment_2_finds_the_groups_and_their_means_only_as_sets():
    pairs = example("swapped_pairs")
    (vector_ari, vector_error), (set_ari, set_error) = (
        np.mean([pairs["score"](method, seed, **pairs["ONE_START"]) for seed in range(20)], axis=0)
        for method in pairs["METHODS"]
    )
    assert set_ari > 0.95 > 0.8 > vector_ari
    # Averaging swapped points puts both near the middle, up to √2 from where they belong.
    assert set_error < 0.4 < 1 < vector_error
    assert len(pairs["draw"](0).axes) == 3
