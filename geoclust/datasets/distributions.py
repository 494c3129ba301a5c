"""Distributions made from the data that scikit-learn installs."""

from typing import NamedTuple

import numpy as np

from geoclust.errors import InputError
from geoclust.kernels import Floats, Indices

_LUMA = np.array([0.299, 0.587, 0.114])


class Patches(NamedTuple):
    """A photograph, cut into squares."""

    photo: Floats
    """The (height, width, 3) colours from 0 to 1, cropped to whole patches."""
    samples: Floats
    """The (rows, columns, size²) brightnesses of each patch's pixels, strictly inside (0, 1)."""


class Tumours(NamedTuple):
    """Tumours as points of the family ``diagonal-normal``."""

    points: Floats
    """The (n, 20) means and then standard errors of ten measurements of cell nuclei."""
    benign: Indices
    left_out: int
    """The number of tumours with a standard error of zero, which no normal distribution has."""


def photo_patches(size: int = 12) -> Patches:
    """Return scikit-learn's sample photograph of a pagoda (by danielbuechele, CC BY 2.0)."""
    from sklearn.datasets import load_sample_image

    image = load_sample_image("china.jpg")
    if size not in range(2, len(image) + 1):
        raise InputError(f"size must be a whole number from 2 to {len(image)}, not {size!r}.")
    rows, columns = np.array(image.shape[:2]) // size
    image = image[: rows * size, : columns * size]
    # Spreading each of the 256 levels over its width gives even a flat patch a density.
    levels = image @ _LUMA + np.random.default_rng(0).uniform(0.01, 0.99, image.shape[:2])
    samples = levels.reshape(rows, size, columns, size).swapaxes(1, 2).reshape(rows, columns, -1)
    return Patches(image / 255, samples / 256)


def tumour_normals() -> Tumours:
    """Return the Wisconsin breast-cancer data of Wolberg, Street and Mangasarian (CC BY 4.0)."""
    from sklearn.datasets import load_breast_cancer

    measurements, benign = load_breast_cancer(return_X_y=True)
    kept = measurements[:, 10:20].all(axis=1)
    return Tumours(measurements[kept, :20], benign[kept], int(np.count_nonzero(~kept)))
