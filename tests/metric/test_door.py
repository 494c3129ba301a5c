"""Names, masks and foreign batches give the right number or an error, and never a wrong one."""

import math

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import geoclust as gc
from geoclust_plugins.procrustes import Procrustes

RNG = np.random.default_rng(0)
SET = pd.DataFrame({"x": [0.0, 1.0], "y": [5.0, 7.0]})
ESTIMATORS = gc.FrechetKMeans, gc.FrechetKMedoids, gc.MiniBatchFrechetKMeans


def fisher_rao(family):
    return gc.get_metric("fisher-rao", family=family)


def between_normals(a, b):
    return math.sqrt(2) * math.acosh(
        1 + ((a[0] - b[0]) ** 2 / 2 + (a[1] - b[1]) ** 2) / (2 * a[1] * b[1])
    )


@numba.njit
def largest_gap(a, b):
    gap = 0.0
    for k in range(len(a)):
        gap = max(gap, abs(a[k] - b[k]))
    return gap


@pytest.mark.parametrize(
    ("family", "columns", "message"),
    [
        ("gamma", {"shape": [2, 4], "scale": [3, 1]}, "'scale' stands where 'rate' is needed"),
        ("normal", {"mean": [0, 4], "var": [9, 1]}, "'var' stands where 'sigma' is needed"),
    ],
)
def test_names_that_contradict_the_family_are_refused(family, columns, message):
    metric, frame = fisher_rao(family), pd.DataFrame(columns)
    for call in (
        lambda: metric.pairwise(frame),
        lambda: metric.mean(frame.to_dict("records")),
        lambda: metric.distance(frame.iloc[0], frame.iloc[1]),
        lambda: metric.log(*frame.itertuples(index=False)),
        lambda: gc.FrechetKMeans(2, metric=metric).fit(frame),
        lambda: gc.get_family(family).fisher_information(frame.iloc[0]),
        lambda: gc.plot.densities(frame, family),
    ):
        with pytest.raises(gc.InputError, match=message):
            call()


def test_students_t_is_matched_by_name():
    metric, frame = (
        fisher_rao("student-t"),
        pd.DataFrame({"df": [3, 9], "loc": [1, 2], "scale": [2, 1]}),
    )
    assert metric.pairwise(frame)[0, 1] == pytest.approx(metric.distance([1, 2, 3], [2, 1, 9]))


def test_a_frames_rows_keep_their_names():
    frame = pd.DataFrame({"id": ["a", "b"], "sigma": [3, 1], "mu": [1, 4]})
    metric, expected = fisher_rao("normal"), between_normals((1, 3), (4, 1))
    assert round(expected, 3) == 2.163
    assert metric.distance(frame.iloc[0], frame.iloc[1]) == pytest.approx(expected)
    assert metric.pairwise(frame)[0, 1] == pytest.approx(expected)


def test_frames_are_matched_to_each_other():
    ospa, swapped = gc.get_metric("ospa", cutoff=9), SET[["y", "x"]]
    assert ospa.distance(SET, swapped) == ospa.match(SET, swapped).distance == 0
    assert ospa.pairwise([SET], Y=[swapped]) == ospa.paired([SET], [swapped.to_dict("list")]) == 0
    assert np.array_equal(gc.get_metric("wasserstein").plan(SET, swapped), np.eye(2) / 2)
    with pytest.raises(gc.InputError, match="names x, z differ from x, y"):
        ospa.distance(SET, SET.rename(columns={"y": "z"}))


def test_columns_without_names_go_by_position():
    frame = pd.DataFrame([[3.0, 1.0], [1.0, 4.0]])[[1, 0]]
    assert fisher_rao("normal").pairwise(frame)[0, 1] == pytest.approx(
        between_normals((1, 3), (4, 1))
    )


def test_both_axes_of_a_matrix_and_the_landmarks_of_a_shape_are_matched():
    data = pd.DataFrame(RNG.normal(size=(9, 3)), [*"abcdefghi"], [*"xyz"])
    other = data[[*"zxy"]]
    assert gc.get_metric("spd").distance(data.cov(), other.cov()) < 1e-12
    normals = (gc.Gaussian(frame.mean(), frame.cov()) for frame in (data, other))
    assert gc.get_metric("bures-wasserstein").distance(*normals) < 1e-7
    assert gc.get_metric("procrustes").distance(data, other[::-1]) < 1e-12


@pytest.mark.parametrize(
    ("family", "law", "point"),
    [
        ("gamma", stats.gamma(5), [5, 1]),
        ("gamma", stats.gamma(a=2, scale=4), [2, 0.25]),
        ("gamma", stats.expon(scale=2), [1, 0.5]),
        ("normal", stats.norm(-3, 0.5), [-3, 0.5]),
        ("normal", gc.Gaussian(1, 4), [1, 2]),
        ("lognormal", stats.lognorm(0.5, scale=3), [math.log(3), 0.5]),
        ("inverse-gaussian", stats.invgauss(0.5, scale=3), [1.5, 3]),
        ("student-t", stats.t(4, 1, 2), [1, 2, 4]),
        ("poisson", stats.poisson(2.5), [2.5]),
        ("negative-binomial", stats.nbinom(3, 0.2), [3, 0.2]),
        ("von-mises", stats.vonmises(2, 1), [1, 2]),
        ("dirichlet", stats.dirichlet([1, 2, 3, 4]), [1, 2, 3, 4]),
        ("diagonal-normal", gc.Gaussian([1, 2, 3], [4, 9, 1]), [1, 2, 3, 2, 3, 1]),
        (
            "multivariate-normal",
            stats.multivariate_normal([1, 2], [[3, 1], [1, 2]]),
            [1, 2, 3, 1, 2],
        ),
    ],
)
def test_a_frozen_law_is_the_point_with_its_density(family, law, point):
    assert (metric := fisher_rao(family)).parameters_of(metric.prepare([law])[0]) == pytest.approx(
        point, rel=1e-12
    )


@pytest.mark.parametrize(
    "law", [stats.gamma(2, loc=1), stats.norm(), stats.gamma([1, 2]), stats.gamma]
)
def test_a_law_outside_the_family_is_refused(law):
    with pytest.raises(gc.PointError, match="Point 1 cannot be read"):
        fisher_rao("gamma").distance({"shape": 2, "rate": 0.25}, law)


def test_a_frozen_normal_is_a_gaussian():
    assert gc.get_metric("bures-wasserstein").distance(stats.norm(0, 1), stats.norm(3, 5)) == 5


def test_masked_entries_are_never_numbers():
    sample, rows = (
        np.ma.masked_equal([1, 2, 3, -9999], -9999),
        np.ma.masked_equal([[1, 2], [3, 9]], 9),
    )
    normal, ospa, plain = gc.get_family("normal"), gc.get_metric("ospa", cutoff=1), [[0, 1], [1, 1]]
    for call in (
        lambda: normal.fit(sample),
        lambda: normal.fit(sample.data, censored=np.ma.masked_equal([0, 0, 0, 1], 1)),
        lambda: normal.fit_many([sample, sample]),
        lambda: normal.fit_many(rows),
        lambda: normal.pdf(sample, [0, 1]),
        lambda: normal.fisher_information(rows[1]),
        lambda: ospa.distance(rows, plain),
        lambda: ospa.distance(list(rows), plain),
        lambda: ospa.mean([plain, plain], rows[1]),
        lambda: gc.get_metric("euclidean").pairwise(list(rows)),
        lambda: gc.get_metric("wasserstein").distance(plain, gc.Measure(plain, rows[1])),
        lambda: gc.get_metric("wasserstein", support=rows[1]),
        lambda: gc.get_metric("bures-wasserstein").mean([gc.Gaussian([0, 0], rows[1])]),
        lambda: gc.FrechetKMeans(2).fit(plain, sample_weight=rows[1]),
        lambda: gc.FrechetKMeans(2, metric=largest_gap).fit(list(rows)),
        lambda: gc.ShapeKMeans(1).fit([rows, plain]),
        lambda: gc.silhouette_score(plain, rows[1]),
        lambda: gc.plot.sets([rows]),
    ):
        with pytest.raises(gc.InputError, match="masked"):
            call()
    assert normal.fit(np.ma.array([1, 2, 3])) == pytest.approx([2, math.sqrt(2 / 3)])


def test_a_table_of_samples_must_say_which_way_it_runs():
    days, normal = (
        pd.DataFrame(RNG.normal(size=(250, 20))).add_prefix("stock"),
        gc.get_family("normal"),
    )
    with pytest.raises(gc.InputError, match=r"frame\.to_numpy\(\)\.T if each column is a group"):
        normal.fit_many(days)
    expected = np.column_stack([days.mean(), days.std(ddof=0)])
    assert normal.fit_many(days.to_numpy().T).parameters == pytest.approx(expected)


def test_the_variables_of_a_sample_are_matched_by_name():
    family = gc.get_family("diagonal-normal")
    sample = pd.DataFrame({"x2": [10.0, 14.0], "x1": [0.0, 2.0]})
    assert family.fit(sample) == pytest.approx([1, 12, 1, 2])
    assert family.pdf({"x2": 12, "x1": 1}, [1, 12, 1, 2]) == pytest.approx(1 / (4 * math.pi))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("function", [largest_gap, largest_gap.py_func])
def test_a_model_fitted_on_an_array_knows_its_shape(estimator, function):
    X = RNG.normal(size=(30, 4))
    model = estimator(3, metric=function).fit(X)
    for other in (np.ones((2, 200)), np.ones((1, 5_000_000)), np.ones((2, 3)), [X[0], X[1, :3]]):
        with pytest.raises(gc.InputError, match="cannot be compared"):
            model.transform(other)
    with pytest.raises(gc.InputError, match="init does not suit"):
        estimator(3, metric=function, init=np.ones((3, 2))).fit(X)


def test_points_of_a_list_may_vary_but_are_never_read_past_their_end():
    model = gc.FrechetKMeans(2, metric=largest_gap).fit(list(RNG.normal(size=(9, 4))))
    assert model.transform([[0.0]]) == pytest.approx(abs(model.cluster_centers_[:, :1].T))
    with pytest.raises(gc.InputError, match="IndexError"):
        model.transform([np.ones(5_000_000)])


def test_sets_fitted_as_one_array_may_still_differ_in_size():
    model = gc.FrechetKMeans(1, metric=gc.get_metric("ospa", cutoff=9)).fit(np.zeros((3, 2, 2)))
    assert model.transform([np.zeros((1, 2))]) == pytest.approx(9 / math.sqrt(2))


def test_a_batch_is_packed_anew_for_another_metric():
    X, sized = 5 * RNG.normal(size=(3, 6, 2)), Procrustes(keep_size=True)
    batch, expected = sized.prepare(X), Procrustes().pairwise(X)
    assert sized.prepare(batch) is batch
    assert Procrustes().pairwise(batch) == pytest.approx(expected)
    assert Procrustes().pairwise(batch[np.arange(3)]) == pytest.approx(expected)
    assert sized.set_params(keep_size=False).pairwise(batch) == pytest.approx(expected)
    with pytest.raises(gc.InputError, match="a Measure is not a set"):
        gc.get_metric("ospa", cutoff=1).pairwise(gc.get_metric("wasserstein").prepare(X))


def test_similarities_do_not_pass_as_distances():
    similar = np.corrcoef(RNG.normal(size=(6, 9))) ** 2
    for call in (
        lambda: gc.FrechetKMedoids(2, metric="precomputed").fit(similar),
        lambda: gc.silhouette_score(similar, [0, 0, 0, 1, 1, 1], metric="precomputed"),
    ):
        with pytest.raises(gc.InputError, match="If these are similarities"):
            call()


def test_a_named_matrix_of_distances_is_read_by_its_names():
    places = pd.Series([0.0, 1, 2, 9], [*"abcd"])
    table = pd.DataFrame(
        abs(np.subtract.outer(*[places.to_numpy()] * 2)), places.index, places.index
    )
    model = gc.FrechetKMedoids(2, metric="precomputed", random_state=0).fit(table[[*"dbca"]])
    assert sorted(model.medoid_indices_) == [1, 3]
    assert np.array_equal(model.predict(table[[*"cdab"]]), model.labels_)
