"""The distance between normals in NumPy: L-BFGS over the fibre in SPD(2d + 1), from K = 0."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

import geoclust as gc


def fibre_distance(a, b):
    s, axes = eigh(b.cov, a.cov)
    m, d = axes.T @ (b.mean - a.mean), len(s)
    scales, upper = np.r_[s**-0.5, 1, s**0.5], np.triu_indices(d, 1)

    def square(entries):
        K, M = np.zeros((d, d)), np.eye(2 * d + 1)
        K[upper] = entries
        M[d, :d], M[d + 1 :, d], M[d + 1 :, :d] = m, -m, K - K.T - np.outer(m, m) / 2
        U, sigma, Vt = np.linalg.svd(M * scales)
        corner = (U * (2 * np.log(sigma) / sigma) @ Vt * scales)[d + 1 :, :d]
        return np.sum(np.log(sigma) ** 2), (corner - corner.T)[upper]

    if d == 1:
        return square([])[0] ** 0.5
    options = {"ftol": 1e-13, "gtol": 1e-9}
    return (
        minimize(square, np.zeros(len(upper[0])), jac=True, method="L-BFGS-B", options=options).fun
        ** 0.5
    )


def random_normals(rng, count, d, spread=1.0):
    samples = rng.normal(size=(count, d, 3 * d))
    return [gc.Gaussian(spread * rng.normal(size=d), x @ x.T / (3 * d)) for x in samples]
