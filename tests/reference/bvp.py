"""α-geodesics by SciPy's solve_bvp, from tensors written out by hand.

Each function of ``FAMILIES`` takes (d, n) parameters and velocities, and returns the (n, d, d)
metric, and Γ(0)(v, v, ·) and T(v, v, ·) as (d, n) arrays. Positive parameters are solved for in
logarithms.
"""

import numpy as np
from scipy.integrate import solve_bvp
from scipy.special import polygamma


def diagonal(entries):
    return entries.T[:, :, None] * np.eye(len(entries))


def dirichlet(a, v):
    total = a.sum(axis=0)
    metric = diagonal(polygamma(1, a)) - polygamma(1, total)[:, None, None]
    skew = polygamma(2, a) * v**2 - polygamma(2, total) * v.sum(axis=0) ** 2
    return metric, skew / 2, skew


def gamma(theta, v):
    (k, r), (dk, dr) = theta, v
    metric = np.array([[polygamma(1, k), -1 / r], [-1 / r, k / r**2]]).T
    skew = np.array([polygamma(2, k) * dk**2 + (dr / r) ** 2, 2 * dr * (dk - k * dr / r) / r**2])
    return metric, skew / 2, skew


def normals(theta, v):
    (_, sigma), (dmu, dsigma) = np.split(theta, 2), np.split(v, 2)
    metric = diagonal(np.vstack((1 / sigma**2, 2 / sigma**2)))
    connection = np.vstack((-2 * dmu * dsigma / sigma**3, (dmu**2 - 2 * dsigma**2) / sigma**3))
    skew = np.vstack((4 * dmu * dsigma / sigma**3, (2 * dmu**2 + 8 * dsigma**2) / sigma**3))
    return metric, connection, skew


FAMILIES = {
    "beta": dirichlet,
    "dirichlet": dirichlet,
    "gamma": gamma,
    "normal": normals,
    "diagonal-normal": normals,
}


def length(family, a, b, alpha=0.0, tol=1e-3, stages=1, affine=True):
    """Return the geodesic's length, from 10 nodes, moving the end out in so many stages.

    Unless ``affine``, the curve is run at constant speed, which far pairs need.
    """
    tensors, d = FAMILIES[family], len(a)
    logged = (np.arange(d) >= (d // 2 if tensors is normals else 0))[:, None]

    def parameters(y):
        theta = np.where(logged, np.exp(y[:d] * logged), y[:d])
        return theta, np.where(logged, theta, 1.0)

    def squared_speed(metric, v):
        return np.einsum("in,nij,jn->n", v, metric, v)

    def slope(_, y):
        theta, scale = parameters(y)
        v = scale * y[d:]
        metric, connection, skew = tensors(theta, v)
        force = np.linalg.solve(metric, (alpha / 2 * skew - connection).T[..., None])[..., 0].T
        if not affine:
            force -= alpha / 2 * (skew * v).sum(axis=0) / squared_speed(metric, v) * v
        return np.vstack((y[d:], force / scale - logged * y[d:] ** 2))

    start, end = (np.where(logged[:, 0], np.log(np.abs(p) + ~logged[:, 0]), p) for p in (a, b))
    t, chord = np.linspace(0, 1, 10), (end - start)[:, None] / stages
    y = np.vstack((start[:, None] + chord * t, chord * np.ones_like(t)))
    for stage in range(1, stages + 1):
        goal = start + stage * chord[:, 0]
        solution = solve_bvp(
            slope,
            lambda first, last, goal=goal: np.r_[first[:d] - start, last[:d] - goal],
            t,
            y,
            tol=tol if stage == stages else 1e-3,
            max_nodes=20_000 if stage == stages else 1000,
        )
        if not solution.success:
            raise ArithmeticError(solution.message)
        t, y = solution.x, solution.y
    nodes, weights = np.polynomial.legendre.leggauss(3)
    widths = np.diff(t)[:, None]
    y = solution.sol((t[:-1, None] + widths * (nodes + 1) / 2).ravel())
    theta, scale = parameters(y)
    v = scale * y[d:]
    return np.sqrt(squared_speed(tensors(theta, v)[0], v)) @ (widths * weights / 2).ravel()


def careful_length(family, a, b, alpha):
    """Return the length to about eight digits, with as many stages as the pair needs."""
    for stages in (1, 8, 40, 200):
        try:
            with np.errstate(all="ignore"):
                return length(family, a, b, alpha, tol=1e-7, stages=stages, affine=False)
        except (ArithmeticError, np.linalg.LinAlgError):
            continue
    raise ArithmeticError(f"solve_bvp cannot join {a} and {b}")
