"""Rotations as unit quaternions: a kind of point of one's own, with its reader and picture."""

import numpy as np
from scipy.spatial.transform import Rotation

import geoclust as gc
from geoclust.metric import require


class Rotations(gc.PointKind):
    """A unit quaternion (x, y, z, w). A table may have yaw, pitch and roll in degrees instead."""

    name = "rotation"

    def coordinate_names(self, width):
        return ("yaw", "pitch", "roll") if width == 3 else ("x", "y", "z", "w")

    def unlabel_point(self, point, seen):
        is_scipy = isinstance(point, Rotation)
        return point.as_quat() if is_scipy else super().unlabel_point(point, seen)

    def pack(self, X):
        X = super().pack(X)
        require(np.full(len(X), X.shape[1] == 4), "is not a quaternion (x, y, z, w)")
        require(abs(np.linalg.norm(X, axis=1) - 1) < 1e-6, "is not of unit length")
        return X

    def sample(self, rng, count):
        return Rotation.from_quat(rng.normal(size=(count, 4))).as_quat()

    def from_rows(self, rows):
        values = rows.vectors(self)
        if values.shape[1] == 4:
            return values
        return Rotation.from_euler("ZYX", values, degrees=True).as_quat()

    def draw(self, plot, X, names, labels, centres, ax):
        """Show where each rotation turns the x axis."""

        def heading(quaternions):
            return Rotation.from_quat(quaternions).as_euler("ZYX", degrees=True)[:, :2]

        centres = None if centres is None else heading(centres)
        return plot.vectors(heading(X), labels, centres, ("yaw", "pitch"), ax)


class Angle(gc.Metric):
    """The angle of the rotation that takes one orientation to another."""

    kind = Rotations
    axioms = frozenset({"identity", "symmetry", "triangle"})

    def distance(self, a, b):
        # q and −q are one rotation.
        chords = np.linalg.norm(np.subtract(a, b)), np.linalg.norm(np.add(a, b))
        return 4 * np.arctan2(min(chords), max(chords))
