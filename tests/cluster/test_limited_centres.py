import numpy as np
import pytest

import geoclust as gc

OSPA = gc.get_metric("ospa", cutoff=5, max_size=2)
LIMITED = {
    "ospa": OSPA,
    "gospa": gc.get_metric("gospa", cutoff=5, p=1, max_size=2),
    "wasserstein": gc.get_metric("wasserstein", support_size=2),
    "product": gc.get_metric("product", metrics=[OSPA]),
}


def clouds(count=18):
    rng = np.random.default_rng(0)
    return [rng.normal(2 * (i % 3), 0.2, (4 + i % 2, 2)) for i in range(count)]


def sizes(model):
    """Return the rows of each set, or of each measure's or tuple's first part."""
    return [len(c[0] if isinstance(c, tuple) else c) for c in model.cluster_centers_]


@pytest.mark.parametrize("name", LIMITED)
@pytest.mark.parametrize("estimator", [gc.FrechetKMeans, gc.MiniBatchFrechetKMeans])
@pytest.mark.parametrize(("k", "start"), [(1, None), (5, None), (3, [0, 1, 2]), (3, [0, 0, 0])])
def test_centres_obey_the_size_from_any_start(name, estimator, k, start):
    X = [(cloud,) if name == "product" else cloud for cloud in clouds()]
    init = "k-means++" if start is None else [X[i] for i in start]
    model = estimator(k, metric=LIMITED[name], init=init, random_state=0).fit(X)
    assert max(sizes(model)) == 2
    assert len(set(model.labels_)) == k


def test_centres_found_on_samples_obey_the_size():
    assert sizes(gc.FrechetKMeans(3, metric=OSPA, random_state=0).fit(clouds(2100))) == [2, 2, 2]


def test_centres_of_one_atom_are_the_averages():
    X, metric = clouds(3), gc.get_metric("wasserstein", support_size=1)
    model = gc.FrechetKMeans(3, metric=metric, random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(sum(cloud.var(axis=0).sum() for cloud in X))


def test_by_default_no_centre_has_more_atoms_than_the_largest_measure():
    assert max(sizes(gc.FrechetKMeans(4, metric="wasserstein", random_state=0).fit(clouds()))) <= 5


def test_medoids_stay_input_points():
    X = clouds()
    assert min(sizes(gc.FrechetKMedoids(3, metric=OSPA, init=X[:3]).fit(X))) >= 4
