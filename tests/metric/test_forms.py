"""The same points, in every form that the door takes, give every public call the same result."""

import functools

import numpy as np
import pandas as pd
import pytest

import geoclust as gc
from geoclust.metric import kind_of
from tests.stored.cases import COUNT, ESTIMATORS, jobs

JOBS = [name for name in jobs(0) if name not in ("frame", "own-family", "blocks")]
FORMS = [
    "array",
    "list",
    "frame",
    "shuffled",
    "series",
    "dict",
    "float32",
    "masked",
    "prepared",
    "foreign",
]


@functools.cache
def metric_of(job):
    return jobs(0)[job][0]()


def map_arrays(function, point):
    """Apply a function to each array of coordinates in a point; a measure's weights are none."""
    if isinstance(point, gc.Measure):
        return point._replace(points=function(point.points))
    if isinstance(point, tuple):
        parts = [map_arrays(function, part) for part in point]
        return point._make(parts) if hasattr(point, "_make") else tuple(parts)
    return function(point) if isinstance(point, np.ndarray) else point


def in_form(form, metric, X, rng):
    """Return the points in a form. Labels are in a random order, except in "frame"."""
    kind = kind_of(metric)

    def labelled(array, shuffle):
        names = list(kind.coordinate_names(array.shape[-1]) or "pqrs"[: array.shape[-1]])
        order = list(rng.permutation(names)) if shuffle else names
        if array.ndim == 1:
            return pd.Series(array, names)[order]
        square = kind.flattened
        frame = pd.DataFrame(array, names if square else None, names)[order]
        return frame.loc[order] if square else frame

    def each(function):
        return [map_arrays(function, point) for point in X]

    table = isinstance(X, np.ndarray) and X.ndim == 2
    match form:
        case "array":
            return X
        case "list":
            return each(np.ndarray.tolist)
        case "frame" | "shuffled":
            convert = functools.partial(labelled, shuffle=form == "shuffled")
            return convert(X) if table else each(convert)
        case "series":
            return pd.Series(each(lambda array: labelled(array, True)))
        case "dict":
            return each(lambda a: labelled(a, True).to_dict(*["list"] * (a.ndim - 1)))
        case "float32":
            return X.astype(np.float32) if table else each(lambda a: a.astype(np.float32))
        case "masked":
            return np.ma.array(X) if table else each(np.ma.array)
        case "prepared":
            return metric.prepare(X)
    return metric.__sklearn_clone__().prepare(X)


def item(points, index):
    return points.iloc[index] if hasattr(points, "iloc") else points[index]


def calls(metric, A, B):
    """Yield by name each call's result, in numbers that do not depend on the form of a point."""
    a, b, weights, first = item(A, 0), item(B, 1), np.arange(1.0, COUNT + 1), [item(A, 2)]

    def placed(point):
        return metric.pairwise(A, [point])

    yield "distance", lambda: metric.distance(a, b)
    yield "lower_bound", lambda: metric.lower_bound(a, b)
    yield "paired", lambda: metric.paired(A, B)
    yield "pairwise", lambda: metric.pairwise(A, Y=B)
    yield "mean", lambda: placed(metric.mean([*first, *(item(B, i) for i in (0, 3))], weights[:3]))
    yield "improve_mean", lambda: placed(metric.improve_mean(A, weights, b))
    both = [*first, *(item(B, i) for i in range(1, COUNT))]
    yield "silhouette", lambda: gc.silhouette_samples(both, np.arange(COUNT) % 3, metric=metric)
    yield "choice", lambda: gc.choose_n_clusters(both, [3], metric=metric, random_state=0).inertias
    if metric.defines("exp", "log"):
        yield "log and exp", lambda: placed(metric.exp(a, np.asarray(metric.log(a, b)) / 2))
    if hasattr(metric, "geodesic"):
        yield "geodesic", lambda: metric.geodesic(a, b, 0.5)
    if hasattr(metric, "match"):
        yield "match", lambda: metric.match(a, b).distance
        yield "suggest_cutoff", lambda: metric.suggest_cutoff(B)
    if hasattr(metric, "plan"):
        yield "plan", lambda: metric.plan(a, b)
    for name in ESTIMATORS:
        model = getattr(gc, name)(
            3, metric=metric, init=[item(B, i) for i in range(3)], random_state=0
        )
        yield name, lambda m=model: [*m.fit(A).transform(B).flat, *m.predict(B), m.score(B)]


def rounded(job, seed):
    """Return a job's points on a grid that single precision holds exactly."""
    X = jobs(seed)[job][1]
    if isinstance(X, np.ndarray):
        return X.astype(np.float32).astype(float)
    return [map_arrays(lambda a: a.astype(np.float32).astype(float), point) for point in X]


@pytest.mark.filterwarnings("ignore::geoclust.GeoclustWarning")
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("seed", [2, 5])
def test_every_form_gives_the_same_result(job, seed):
    metric, rng = metric_of(job), np.random.default_rng(seed)
    A, B = rounded(job, seed), rounded(job, seed + 1)
    expected = {name: call() for name, call in calls(metric, A, B)}
    # An author's own distance gets lists, dicts and single precision as they were given, and a dict
    # of columns cannot name the rows of a matrix.
    own = job in ("series", "function")
    skipped = ["list", "dict", "float32"] * own + ["dict"] * kind_of(metric).flattened
    for form in [form for form in FORMS if form not in skipped]:
        leading = "frame" if form in ("shuffled", "series", "dict") else form
        first, second = in_form(leading, metric, A, rng), in_form(form, metric, B, rng)
        for name, call in calls(metric, first, second):
            assert call() == pytest.approx(expected[name], rel=1e-6, abs=1e-9), (form, name)


@pytest.mark.parametrize("job", [job for job in JOBS if job != "graph"])
def test_a_masked_entry_is_refused_by_every_call(job):
    def masked(array):
        return np.ma.array(array, mask=np.arange(array.size).reshape(array.shape) == 0)

    metric, X = metric_of(job), jobs(0)[job][1]
    holed = [map_arrays(masked, point) for point in X]
    for _, call in calls(metric, X, holed):
        with pytest.raises(gc.InputError, match="masked"):
            call()
