"""Run the shape estimator on the specimens of a file, and write what it found by their records."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from geoclust.errors import InputError
from geoclust.io.centres import write_mean_shapes
from geoclust.io.files import Format, Source, format_of
from geoclust.io.formats.tps import write_tps
from geoclust.io.jobs.points import Outcome
from geoclust.io.landmarks.specimens import Specimens
from geoclust.io.output import write_array, write_json, write_table
from geoclust.shapes import MirrorWarning, ShapeKMeans, mirrored

_IDENTITY = ["record", "id", "image", "label"]


@dataclass(kw_only=True)
class ShapeOutcome(Outcome):
    """A label for each specimen, with the fitted model."""

    specimens: Specimens
    model: ShapeKMeans

    def write_labels(self, target: Source) -> None:
        """Write each record's number, id, image and label, unless as ``.json`` or ``.npy``."""
        if format_of(target) in (Format.JSON, Format.NPY):
            super().write_labels(target)
        else:
            write_table(target, _IDENTITY, self._identities())

    def write_aligned(self, target: Source) -> None:
        """Write the aligned shapes as TPS, JSON or ``.npy``, or else as a long table."""
        shapes, names = self.model.alignment_.shapes, self.specimens.landmark_names
        if format_of(target) is Format.TPS:
            write_tps(target, shapes, self.specimens.records)
        elif format_of(target) is Format.JSON:
            write_json(target, {"ids": self.dataset.ids, "points": shapes})
        elif format_of(target) is Format.NPY:
            write_array(target, shapes)
        else:
            rows = (
                [*identity, name, *point]
                for identity, shape in zip(self._identities(), shapes, strict=True)
                for name, point in zip(names, shape.tolist(), strict=True)
            )
            write_table(target, [*_IDENTITY, "landmark", *"xyz"[: shapes.shape[2]]], rows)

    def write_centres(self, target: Source) -> None:
        """Write each cluster's mean shape and deviations, as a file of centres."""
        names = self.specimens.landmark_names
        write_mean_shapes(target, self.centres, self.model.deviations_, names)

    def _identities(self) -> Iterator[list[Any]]:
        for record, label in zip(self.specimens.records, self.labels.tolist(), strict=True):
            yield [record.number, record.id, record.image, label]


def cluster_specimens(
    specimens: Specimens, model: ShapeKMeans, *, drop_missing: bool = False
) -> ShapeOutcome:
    """Fit ``model`` to the specimens, naming those that are incomplete, unscaled or mirrored."""
    specimens = specimens.complete(drop=drop_missing)
    if model.keep_size or model.deviation is not None:
        specimens.require_one_unit()
    records, logger = specimens.records, logging.getLogger("geoclust")
    if (k := model.n_clusters) > len(records):
        raise InputError(f"Cannot make {k} clusters from {len(records)} specimens; lower -k.")
    if with_curves := sum(bool(record.curves) for record in records):
        logger.warning("The curves of %d of %d specimens are ignored.", with_curves, len(records))
    dataset = specimens.dataset()
    with dataset.naming_points(), warnings.catch_warnings(action="ignore", category=MirrorWarning):
        model.fit(specimens.landmarks)
    if len(flipped := mirrored(specimens.landmarks)):
        fate = "are flipped" if model.reflect else "stay so (--reflect flips them)"
        message = "%d of %d specimens look like mirror images of the rest, and %s: %s."
        logger.warning(message, len(flipped), len(records), fate, specimens.describe(flipped))
    details = {
        "n_iter": int(model.n_iter_),
        "records": [record.number for record in records],
        "images": [record.image for record in records],
        "mirrored": [records[i].number for i in flipped],
        "dropped": [record.number for record in specimens.dropped],
    }
    found = model.labels_, model.cluster_centers_, model.inertia_
    return ShapeOutcome(dataset, *found, details, specimens=specimens, model=model)
