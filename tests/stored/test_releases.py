"""What users stored with a release opens whole, and assigns points as that release did."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import geoclust as gc
from geoclust import io
from geoclust.metric import kind_of
from tests.stored.cases import jobs, skulls

FOLDER = Path(__file__).parent / "0.1.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
FITTED, FRESH = jobs(0), jobs(1)
CENTRES = sorted(path.name for path in FOLDER.iterdir() if path.stem in FRESH)


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def points_for(name):
    job, _, estimator = name.rpartition("-")
    if job == "precomputed":
        return gc.get_metric("euclidean").pairwise(FITTED["euclidean"][1])
    return skulls(1) if estimator == "ShapeKMeans" else FRESH[job][1]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_pickled_estimator_assigns_as_it_did(name):
    X, expected = points_for(name), EXPECTED[name]
    for model in (load(name), pickle.loads(pickle.dumps(load(name)))):
        assert model.predict(X).tolist() == expected["labels"]
        assert model.transform(X) == pytest.approx(np.array(expected["distances"]), rel=1e-7)


@pytest.mark.parametrize("job", FRESH)
def test_a_pickled_stream_goes_on(job):
    model = load(f"{job}-MiniBatchFrechetKMeans")
    before = model.cluster_weights_.sum()
    model.partial_fit(X := FRESH[job][1])
    assert model.cluster_weights_.sum() == before + len(X)
    assert np.array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("file", CENTRES)
def test_a_file_of_centres_assigns_as_it_did_and_is_written_the_same(file, tmp_path):
    make, X = FRESH[job := Path(file).stem]
    metric, expected = make(), EXPECTED[f"{job}-FrechetKMeans"]
    centres = io.read_centres(FOLDER / file, metric).points
    distances = metric.pairwise(X, centres)
    assert distances == pytest.approx(np.array(expected["distances"]), rel=1e-7)
    assert distances.argmin(axis=1).tolist() == expected["labels"]
    io.write_centres(tmp_path / file, load(f"{job}-FrechetKMeans").cluster_centers_, metric)
    assert (tmp_path / file).read_text() == (FOLDER / file).read_text()


def test_every_kind_and_every_metric_is_stored():
    metrics = [make() for make, _ in FRESH.values()]
    unreleased = {gc.Kind.SET_OF, gc.Kind.MEASURE_OF}
    assert {kind_of(metric).name for metric in metrics} == set(gc.Kind) - unreleased
    built_in = {type(m).__name__ for m in metrics if "geoclust_plugins" in type(m).__module__}
    assert len(built_in) == 13


def test_a_pickled_model_still_knows_its_columns():
    model, frame = load("frame-FrechetKMeans"), FRESH["frame"][1]
    assert model.predict(frame[["y", "x"]]).tolist() == EXPECTED["frame-FrechetKMeans"]["labels"]
    with pytest.raises(gc.InputError, match="cannot be compared"):
        model.predict(np.ones((2, 3)))
