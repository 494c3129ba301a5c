"""Run an estimator on a dataset, and hold what it found by the points' ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import geoclust
from geoclust.errors import InputError
from geoclust.io.dataset import Dataset
from geoclust.io.output import write_array, write_guarded_table, write_json
from geoclust.io.settings import Plan
from geoclust.io.suffixes import Format, format_of
from geoclust.io.tables.cells import as_text
from geoclust.io.text import Source
from geoclust.kernels import Indices, use_threads
from geoclust.metric import Metric

_ESTIMATORS = {
    "k-means": "FrechetKMeans",
    "medoids": "FrechetKMedoids",
    "mini-batch": "MiniBatchFrechetKMeans",
}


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

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``--json`` prints."""
        dataset = self.dataset
        result = {"ids": list(dataset.ids), "labels": self.labels, "inertia": float(self.inertia)}
        result |= {"k": len(self.centres), **self.details}
        if dataset.truth is not None:
            result["ari"] = _adjusted_rand_index(dataset.truth, self.labels)
        if self.choice is not None:
            result["choice"] = {
                name: getattr(self.choice, name) for name in ("ks", "silhouettes", "inertias")
            }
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
    labels = np.asarray(model.labels_)
    return Outcome(dataset, labels, model.cluster_centers_, model.inertia_, details, choice)


def assign(dataset: Dataset, metric: Metric, centres: Any, jobs: int | None = None) -> Outcome:
    """Give each point its nearest centre."""
    metric.check_comparable(dataset.points, centres)
    with use_threads(jobs):
        labels, distances = metric.nearest(dataset.points, centres)
    inertia = np.sum(distances**2 * (1 if dataset.weights is None else dataset.weights))
    return Outcome(dataset, labels, centres, inertia, {"distances": distances})


def _adjusted_rand_index(truth: Sequence[str], labels: Indices) -> float:
    """Return how well labels agree with known ones: 1 if fully, about 0 by chance."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(pd.factorize(np.array(truth, dtype=object))[0], labels))


def _settings(estimator: Any, plan: Plan, init: Any) -> dict[str, Any]:
    settings = {"init": init, "random_state": plan.seed, "n_jobs": plan.jobs}
    settings |= {name: getattr(plan, name) for name in ("n_init", "max_iter", "local_search")}
    given = {name: value for name, value in settings.items() if value is not None}
    for name in sorted(given.keys() - estimator().get_params(deep=False).keys()):
        raise InputError(f"--method {plan.method} has no setting for {name.replace('_', ' ')}.")
    return given
