"""The simulation of Oikonomou and De Sanctis (2020), eq. (12): rat skulls of two ages."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from geoclust.errors import InputError, unknown_name
from geoclust.kernels import Floats, Indices

RAT_NOISE: dict[str, ArrayLike] = {
    "isotropic": 13,
    "heteroscedastic": [[24]] * 3 + [[8]] * 5,
    "anisotropic": [6, 18],
}
"""The deviations of the three noise models. The paper names the models but gives no values."""


def rat_means() -> Floats:
    """Return the (2, 8, 2) mean skull sections of rats aged 7 and 14 days.

    They are computed from Vilmann's 21 rats, in Bookstein (1991), *Morphometric Tools for
    Landmark Data*.
    """
    x = [
        [-205.6, -326.8, -270.9, -68.2, 278.0, 397.8, 200.9, -5.1],
        [-245.3, -387.6, -329.9, -99.8, 310.2, 492.3, 258.3, 1.8],
    ]
    y = [
        [-201.2, -8.5, 146.4, 263.4, 263.4, -127.8, -151.9, -183.8],
        [-220.7, -5.1, 185.4, 306.7, 292.5, -159.7, -186.8, -212.4],
    ]
    return np.stack([x, y], axis=2)


def rat_skulls(
    n_skulls: int = 40,
    *,
    noise: str | ArrayLike = "isotropic",
    random_state: int | np.random.Generator | None = None,
) -> tuple[Floats, Indices]:
    """Return (n_skulls, 8, 2) configurations Xⱼ = (μ + Eⱼ) Γⱼ + γⱼ, and each one's age group.

    μ is the first of the `rat_means` for the first half and the second for the rest. Γⱼ turns by
    2πj / n_skulls, and γⱼ is uniform on [−2, 2]². Eⱼ is normal; ``noise`` gives its deviations as a
    name in `RAT_NOISE` or as numbers that broadcast to (8, 2).
    """
    if not (isinstance(n_skulls, Integral) and n_skulls > 0):
        raise InputError(f"n_skulls must be a positive whole number, not {n_skulls!r}.")
    rng = np.random.default_rng(random_state)
    labels = 2 * np.arange(n_skulls) // n_skulls
    skulls = rng.normal(rat_means()[labels], _deviations(noise))
    angles = 2 * np.pi * np.arange(1, n_skulls + 1) / n_skulls
    cos, sin = np.cos(angles), np.sin(angles)
    rotations = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    return skulls @ rotations + rng.uniform(-2, 2, (n_skulls, 1, 2)), labels


def _deviations(noise: str | ArrayLike) -> Floats:
    if isinstance(noise, str):
        if noise not in RAT_NOISE:
            raise unknown_name("noise model", noise, RAT_NOISE)
        noise = RAT_NOISE[noise]
    try:
        deviations = np.broadcast_to(np.asarray(noise, np.float64), (8, 2))
    except (TypeError, ValueError):
        raise InputError("noise must be a name, or numbers that broadcast to (8, 2).") from None
    if not (np.isfinite(deviations) & (deviations >= 0)).all():
        raise InputError("The deviations in noise must be finite and not negative.")
    return deviations
