import importlib
import socket

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import geoclust as gc
from geoclust.cluster import connect
from geoclust.cluster.kmeans import state as clustering, updates
from geoclust.kernels import use_threads
from tests.cluster import plugins
from tests.cluster.plugins import blobs

distributed = pytest.importorskip("distributed")
da, db = pytest.importorskip("dask.array"), pytest.importorskip("dask.bag")


@pytest.fixture(scope="module")
def client():
    with use_threads(2), connect("local") as client:
        yield client


def lloyd(X, init, metric="euclidean", weights=None):
    model = gc.FrechetKMeans(len(init), metric=metric, init=init, local_search=False)
    return model.fit(X, sample_weight=weights)


def scans(count=450):
    rng = np.random.default_rng(0)
    patterns = rng.uniform(0, 5, (3, 5, 2))
    return [(patterns[i % 3] + rng.normal(0, 0.2, (5, 2)))[rng.integers(2) :] for i in range(count)]


def test_an_array_gives_the_local_result(client):
    X, _ = blobs(300, spread=1.2)
    weights = np.random.default_rng(0).random(300) * (np.arange(300) >= 100)
    chunked = da.from_array(X, chunks=((100, 0, 120, 80), 1))
    ours = lloyd(chunked, X[:4], weights=da.from_array(weights, chunks=70))
    local = lloyd(X, X[:4], weights=weights)
    assert isinstance(ours.labels_, da.Array)
    assert np.array_equal(ours.labels_.compute(), local.labels_)
    assert np.array_equal(ours.predict(chunked).compute(), local.labels_)
    assert ours.cluster_centers_ == pytest.approx(local.cluster_centers_)
    assert ours.inertia_ == pytest.approx(local.inertia_) == -ours.score(chunked, None, weights)


def test_centres_found_on_workers_obey_a_size(client):
    model = gc.FrechetKMeans(3, metric="ospa", metric_params={"cutoff": 1, "max_size": 2})
    model.set_params(random_state=0).fit(db.from_sequence(scans(60), npartitions=2))
    assert [len(centre) for centre in model.cluster_centers_] == [2, 2, 2]


def test_a_bag_may_have_empty_partitions(client):
    X, _ = blobs(40)
    bag = db.from_sequence([None] * 20 + list(X), npartitions=3).filter(lambda x: x is not None)
    assert lloyd(bag, X[:4]).inertia_ == pytest.approx(lloyd(X, X[:4]).inertia_)


def test_names_are_never_read_by_position_across_partitions(client):
    X, _ = blobs(40)
    rows = [{"x": x, "y": y} if i < 20 else {"y": y, "x": x} for i, (x, y) in enumerate(X)]
    bag, model = db.from_sequence(rows, npartitions=2), lloyd(rows, X[:4])
    assert np.array_equal(model.predict(bag).compute(), lloyd(X, X[:4]).labels_)
    with pytest.raises(gc.InputError, match="Partition 1 is unlike the first"):
        lloyd(bag, X[:4])


def test_bad_collections_are_explained_without_a_client():
    import dask

    with dask.config.set(scheduler="sync"):
        with pytest.raises(gc.PointError, match=r"Point 3 \(point 1 of partition 1\) contains NaN"):
            gc.FrechetKMeans(2).fit(da.from_array(np.array([[0], [1], [2], [np.nan]]), chunks=2))
        with pytest.raises(gc.InputError, match="Expected a Dask array, bag or data frame"):
            gc.FrechetKMeans(2).fit(dask.delayed(list)([1]))


def test_fisher_rao_gives_the_local_labels(client):
    X = np.exp(blobs(120, spread=0.9)[0] / 3)
    metric = gc.get_metric("fisher-rao", family="normal")
    ours = lloyd(da.from_array(X, chunks=(50, 2)), X[:4], metric)
    assert np.array_equal(ours.labels_.compute(), lloyd(X, X[:4], metric).labels_)


@pytest.mark.parametrize("name", ["ospa", "wasserstein", "distance-only"])
@pytest.mark.parametrize("fetched", [2048, 100], ids=["whole", "sampled"])
def test_a_bag_comes_within_two_percent_of_the_local_inertia(client, name, fetched, monkeypatch):
    monkeypatch.setattr(clustering, "_MEMBERS", fetched)
    if name == "distance-only":
        X, metric = list(blobs(450, k=3, spread=1)[0]), plugins.DistanceOnly()
    else:
        X, metric = scans(), gc.get_metric(name, **{"cutoff": 1} if name == "ospa" else {})
    ours = lloyd(db.from_sequence(X, npartitions=3), X[:3], metric)
    assert ours.inertia_ == pytest.approx(lloyd(X, X[:3], metric).inertia_, rel=0.02)
    assert np.array_equal(ours.labels_.compute(), ours.predict(X))


def test_a_mean_that_cannot_be_summed_uses_a_weighted_sample(client, monkeypatch):
    monkeypatch.setattr(clustering, "_MEMBERS", 200)
    X, _ = blobs(1200, k=2)
    weights = np.exp(X[:, 0])
    ours = lloyd(da.from_array(X, chunks=(400, 2)), X[:2], plugins.WithMean(), weights)
    best = lloyd(X, X[:2], weights=weights).inertia_
    assert best * (1 + 1e-9) < ours.inertia_ < best * 1.02


def test_seeding_finds_a_tiny_group_in_one_partition(client):
    X, truth = blobs(20_000, k=3)
    X[-3:], truth[-3:] = X[-3:] + 1000, 3
    model = gc.FrechetKMeans(4, random_state=0).fit(da.from_array(X, chunks=(5000, 2)))
    assert adjusted_rand_score(truth, model.labels_.compute()) > 0.999


def test_a_metric_defined_on_the_spot_travels_by_value(client):
    class Batched(gc.Metric):
        def distance(self, a, b):
            return abs(a - b)

        def paired(self, X, Y):
            return np.abs(np.subtract(X, Y))

    bag = db.from_sequence([0, 1, 2, 10, 11, 12], npartitions=2)
    assert lloyd(bag, [0, 12], Batched()).cluster_centers_ == [1, 11]


def test_a_bad_point_is_found_in_its_partition(client):
    X, _ = blobs(90)
    X[67, 1] = np.nan
    with pytest.raises(gc.PointError, match=r"Point 67 \(point 7 of partition 2\) contains NaN"):
        gc.FrechetKMeans(2).fit(da.from_array(X, chunks=(30, 2)))


def test_partitions_of_different_dimension_are_refused(client):
    bag = db.from_sequence([[0, 0], [1, 1], [0, 0, 0], [1, 1, 1]], npartitions=2)
    with pytest.raises(gc.InputError, match="Partition 1 is unlike the first"):
        gc.FrechetKMeans(2).fit(bag)


def test_a_bad_distance_is_numbered_across_partitions(client):
    bag = db.from_sequence(range(100, 110), npartitions=2)
    with pytest.raises(gc.InputError, match=r"from point 7 to 100 is -1"):
        lloyd(bag, [100], lambda a, b: -1 if a == 107 else abs(a - b))


def test_a_plugin_missing_on_the_workers_is_named(client, tmp_path, monkeypatch):
    source = "import geoclust\nclass Here(geoclust.Metric):\n  def distance(self, a, b): return 1"
    (tmp_path / "only_here.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    metric = importlib.import_module("only_here").Here()
    with pytest.raises(gc.InputError, match=r"only_here.*install its plugin on every worker"):
        gc.FrechetKMeans(2, metric=metric).fit(db.range(9, npartitions=2))


def test_killing_a_worker_does_not_change_the_result(client, monkeypatch):
    X, _ = blobs(300, spread=1.5)
    chunked = da.from_array(X, chunks=(75, 2))
    expected, step, killed = lloyd(chunked, X[:4], plugins.WithLogarithm()), updates.step, []

    def kill_then_step(state):
        if state.n_iter == 2 and not killed:
            holder = next(iter(client.who_has(distributed.futures_of(state.data.parts)).values()))[
                0
            ]
            nannies = client.cluster.workers.values()
            killed.append(next(n for n in nannies if n.worker_address == holder))
            client.sync(killed[0].process.process.kill)
        return step(state)

    monkeypatch.setattr(updates, "step", kill_then_step)
    survivor = lloyd(chunked, X[:4], plugins.WithLogarithm())
    assert killed
    assert np.array_equal(survivor.labels_.compute(), expected.labels_.compute())
    assert np.array_equal(survivor.cluster_centers_, expected.cluster_centers_)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    with pytest.raises(gc.InputError, match=f"No Dask scheduler answers at {address}"):
        connect(address, timeout=0.5).__enter__()


def test_a_scheduler_without_workers_is_named():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=0, scheduler_kwargs={"dashboard": False}, **options
        ) as empty,
        pytest.raises(gc.InputError, match="has no workers"),
    ):
        connect(empty.scheduler_address, timeout=1).__enter__()
