import numpy as np
import pytest

import geoclust as gc
from geoclust.datasets import rat_means, rat_skulls


def unturned(X):
    z = X[..., 0] + 1j * X[..., 1]
    z = z * np.exp(-2j * np.pi * np.arange(1, len(X) + 1) / len(X))[:, None]
    return np.stack([z.real, z.imag], axis=2)


def test_the_means_have_the_known_sizes_and_distance():
    np.testing.assert_allclose(np.linalg.norm(rat_means(), axis=(1, 2)), [881.5, 1050.1], atol=0.1)
    assert gc.get_metric("procrustes").distance(*rat_means()) == pytest.approx(0.049874, abs=1e-4)


def test_without_noise_each_skull_is_its_mean_turned_and_moved():
    X, ages = rat_skulls(noise=0, random_state=0)
    assert ages.tolist() == [0] * 20 + [1] * 20
    assert 1.5 < np.abs(X.mean(axis=1)).max() < 2.05
    centred = X - X.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(unturned(centred), rat_means()[ages], atol=0.05)


@pytest.mark.parametrize(
    ("noise", "deviations"),
    [("isotropic", 13), ("heteroscedastic", [[24]] * 3 + [[8]] * 5), ("anisotropic", [6, 18])],
)
def test_noise_is_added_before_the_turn(noise, deviations):
    X, ages = rat_skulls(4000, noise=noise, random_state=0)
    # The shift adds the variance 4/3 of a uniform distribution on [−2, 2].
    expected = np.broadcast_to(np.sqrt(np.square(deviations) + 4 / 3), (8, 2))
    np.testing.assert_allclose((unturned(X) - rat_means()[ages]).std(axis=0), expected, rtol=0.04)


@pytest.mark.parametrize("noise", ["isotropc", -1, [1, 2, 3], np.nan])
def test_bad_noise_is_refused(noise):
    with pytest.raises(gc.InputError, match="noise"):
        rat_skulls(noise=noise)
