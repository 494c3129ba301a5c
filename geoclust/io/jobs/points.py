"""Cluster, assign or compare the points of a dataset, and write the result by their ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import geoclust
from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.files import Format, Source, format_of
from geoclust.io.output import write_array, write_guarded_table, write_json
from geoclust.io.settings import Plan
from geoclust.io.tables.cells import as_text
from geoclust.kernels import Floats, Indices, use_threads
from geoclust.metric import Metric

_ESTIMATORS = {
    "k-means": "FrechetKMeans",
    "medoids": "FrechetKMedoids",
    "mini-batch": "MiniBatchFrechetKMeans",
}
MAX_DISTANCE_POINTS = 20_000


@dataclass
class Outcome:
    """A label for each point of a dataset."""

    dataset: Dataset
    labels: Indices
    centres: Any
    inertia: float
    details: dict[str, Any] = field(default_factory=dict)
    choice: Any = None
    """What `choose_n_clusters` returned, if there was a range of k."""
    metric: Metric | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``--json`` prints."""
        dataset = self.dataset
        result = {"ids": list(dataset.ids), "labels": self.labels, "inertia": float(self.inertia)}
        result |= {"k": len(self.centres), **self.details}
        if dataset.truth is not None:
            from sklearn.metrics import adjusted_rand_score

            classes, _ = pd.factorize(np.array(dataset.truth, dtype=object))
            result["ari"] = float(adjusted_rand_score(classes, self.labels))
        if self.choice is not None:
            names = "ks", "silhouettes", "inertias"
            result["choice"] = {name: getattr(self.choice, name) for name in names}
        if dataset.left_out:
            result["left_out"] = dataset.left_out
        return result | {"columns": [name for names in dataset.columns for name in names]}

    def write_labels(self, target: Source) -> None:
        """Write a table of ids and labels; for ``.json`` `to_dict`, and for ``.npy`` the labels."""
        if format_of(target) is Format.JSON:
            write_json(target, self.to_dict())
        elif format_of(target) is Format.NPY:
            write_array(target, self.labels)
        else:
            rows = zip(map(as_text, self.dataset.ids), self.labels.tolist(), strict=True)
            write_guarded_table(target, ["id", "label"], rows)

    def write_centres(self, target: Source) -> None:
        """Write the centres, with their coordinates named as the dataset's are."""
        geoclust.io.write_centres(target, self.centres, self.metric, self.dataset.coordinates)


def cluster(dataset: Dataset, metric: Metric, plan: Plan, init: Any = None) -> Outcome:
    """Cluster into ``plan.ks`` clusters or, of several, the number with the best silhouette."""
    if init is not None and (len(plan.ks) > 1 or plan.ks[0] != len(init)):
        raise InputError(f"--init has {len(init)} centres, so pass -k {len(init)}.")
    if plan.ks[-1] > (count := len(dataset.ids)):
        raise InputError(f"Cannot make {plan.ks[-1]} clusters from {count} points; lower -k.")
    estimator, choice = getattr(geoclust, _ESTIMATORS[plan.method]), None
    settings: dict[str, Any] = {"metric": metric, **_settings(estimator, plan, init)}
    X, weights = dataset.points, dataset.weights
    with dataset.naming_points():
        if len(plan.ks) == 1:
            model = estimator(plan.ks[0], **settings).fit(X, sample_weight=weights)
        else:
            choice = geoclust.choose_n_clusters(
                X, plan.ks, estimator=estimator, sample_weight=weights, **settings
            )
            model = choice.model
    details = {"n_iter": int(model.n_iter_), "mean_kind": model.mean_kind_}
    found = np.asarray(model.labels_), model.cluster_centers_, model.inertia_
    return Outcome(dataset, *found, details, choice, metric)


def _settings(estimator: Any, plan: Plan, init: Any) -> dict[str, Any]:
    settings = {"init": init, "random_state": plan.seed, "n_jobs": plan.jobs}
    settings |= {name: getattr(plan, name) for name in ("n_init", "max_iter", "local_search")}
    given = {name: value for name, value in settings.items() if value is not None}
    for name in sorted(given.keys() - estimator().get_params(deep=False).keys()):
        raise InputError(f"--method {plan.method} has no setting for {name.replace('_', ' ')}.")
    return given


def assign(dataset: Dataset, metric: Metric, centres: Any, jobs: int | None = None) -> Outcome:
    """Give each point its nearest centre."""
    metric.check_comparable(dataset.points, centres)
    with use_threads(jobs):
        labels, distances = metric.nearest(dataset.points, centres)
    inertia = np.sum(distances**2 * (1 if dataset.weights is None else dataset.weights))
    return Outcome(dataset, labels, centres, inertia, {"distances": distances}, metric=metric)


def distance_matrix(dataset: Dataset, metric: Metric, jobs: int | None = None) -> Floats:
    """Return the distance from each point, a row, to each point, a column."""
    if len(dataset.ids) > MAX_DISTANCE_POINTS:
        raise InputError(
            f"There are {len(dataset.ids):,} points, and the limit for a matrix of all distances "
            f"is {MAX_DISTANCE_POINTS:,}; take a sample."
        )
    return metric.pairwise(dataset.points, n_jobs=jobs)


def write_distances(
    target: Source, ids: Sequence[str], matrix: Floats, as_json: bool = False
) -> None:
    """Write a matrix as JSON, as ``.npy``, or as a table with the ids along two sides."""
    if as_json or format_of(target) is Format.JSON:
        write_json(target, {"ids": list(ids), "distances": matrix})
    elif format_of(target) is Format.NPY:
        write_array(target, matrix)
    else:
        rows = ([as_text(name), *row.tolist()] for name, row in zip(ids, matrix, strict=True))
        write_guarded_table(target, ["id", *ids], rows)
