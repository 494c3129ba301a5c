"""The 2-Wasserstein distance between normal distributions."""

from typing import Any

import numpy as np

from geoclust import Gaussian, Kind, Metric, PointError
from geoclust.kernels import Floats, Indices, blocks, cholesky, kernel, product_svd, squared_gap
from geoclust.metric import REST, WEIGHT, Embedding, Packed, as_sequence, as_stack, require

# Relative faults of a covariance up to this size are taken for rounding, as in float32.
_ROUNDING = 1e-6
# Beyond this condition, Cholesky's factor may hold rounding noise in place of a zero.
_NEARLY_SINGULAR = 1e10
# A squared distance below this share of the traces has lost too many digits to cancellation.
_CANCELLED = 1e-4
# A shorter step, beside the root, would only add rounding to the covariance.
_STILL = 1e-15


class BuresWasserstein(Metric):
    """d² = ‖m − n‖² + tr A + tr B − 2 tr (A^½ B A^½)^½ between N(m, A) and N(n, B).

    A point is a `Gaussian` with a (d,) mean and a (d, d) covariance, which may be singular. A (d,)
    covariance lists independent variances, and makes distances and means take O(d) time.

    With roots A = FᵀF and B = GᵀG, the covariances' part is the least ‖F − QG‖² over orthogonal Q
    (Bhatia, Jain and Lim 2019, "On the Bures–Wasserstein distance between positive definite
    matrices"). Averaging the roots so aligned is the barycenter iteration of Álvarez-Esteban et
    al. (2016), in a form that inverts nothing.
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.GAUSSIAN
    thread_safe = True
    exact_mean = True

    def prepare(self, X: Any) -> Packed:
        """Return the Gaussians with their means and roots: deviations, if all are diagonal."""
        points = [_as_gaussian(index, point) for index, point in enumerate(as_sequence(X))]
        means = as_stack([point.mean for point in points], 1)
        covariances: list[Any] = [point.cov for point in points]
        if all(cov.ndim == 1 for cov in covariances):
            variances = as_stack(covariances, 1)
            require(variances >= 0, "has a negative variance")
            return Packed(points, means, np.sqrt(variances))
        matrices = as_stack([np.diag(cov) if cov.ndim == 1 else cov for cov in covariances], 2)
        return Packed(points, means, _roots(matrices))

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        (means, F), (other_means, G) = X.derived, Y.derived
        squares = _squared_gaps(means, other_means, i, j)
        if F.ndim == G.ndim == 2:
            return np.sqrt(squares + _squared_gaps(F, G, i, j))
        if F.ndim == G.ndim:
            return np.sqrt(_add_bures(squares, F, G, i, j))
        for block in blocks(len(i), means.shape[1] ** 2):
            ours, theirs = _as_matrices(F[i[block]]), _as_matrices(G[j[block]])
            each = np.arange(len(ours))
            _add_bures(squares[block], ours, theirs, each, each)
        return np.sqrt(squares)

    def embedding_at(self, base: Gaussian, X: Packed) -> Embedding:
        """Return the offsets of the means, and of the roots once they are aligned to the base's."""
        (mean,), root = self.prepare([base]).derived
        diagonal = root.ndim == X.derived[1].ndim == 2
        root = root if diagonal else _as_matrices(root)

        def to_vectors(points: Packed) -> Floats:
            means, roots = points.derived
            offsets = roots - root if diagonal else _aligned_offsets(_as_matrices(roots), root)
            return np.hstack((means - mean, offsets.reshape(len(means), root.size)))

        def to_points(vectors: Floats) -> list[Gaussian]:
            roots = root + vectors[:, len(mean) :].reshape(len(vectors), *root.shape[1:])
            covariances = roots**2 if diagonal else roots.mT @ roots
            return list(map(Gaussian, mean + vectors[:, : len(mean)], covariances))

        return Embedding(to_vectors, to_points)

    def initial_mean(self, X: Packed, weights: Floats) -> Gaussian:
        """Return the exact mean of diagonal Gaussians, or else the average covariance."""
        means, roots = X.derived
        shares = weights / weights.sum()
        mean = means[0] + shares @ (means - means[0])
        if roots.ndim == 2:
            return Gaussian(mean, (shares @ roots) ** 2)
        rows = (np.sqrt(shares)[:, None, None] * roots).reshape(-1, len(mean))
        return Gaussian(mean, rows.T @ rows)

    def summarize(self, X: Packed, weights: Floats, centre: Gaussian) -> Floats:
        """Return the cost, Σ wᵢ, and the weighted offsets of the means and the aligned roots."""
        packed = self.prepare([centre])
        self.check_comparable(X, packed)
        (means, roots), (mean, root) = X.derived, packed.derived
        parts = []
        for block in blocks(len(X), max(root.size, roots[0].size)):
            w, shifts = weights[block], means[block] - mean
            if roots.ndim == root.ndim == 2:
                offsets = roots[block] - root
            else:
                offsets = _aligned_offsets(_as_matrices(roots[block]), _as_matrices(root))
            flat = offsets.reshape(len(w), -1)
            cost = w @ (np.vecdot(shifts, shifts) + np.vecdot(flat, flat))
            descent = (w @ flat).reshape(offsets.shape[1:])
            # A diagonal centre stays diagonal.
            descent = descent.diagonal() if offsets.ndim > root.ndim else descent.ravel()
            parts.append(np.concatenate(([cost, w.sum()], w @ shifts, descent)))
        return np.asarray(np.sum(parts, axis=0))

    def step(self, summary: Floats, centre: Gaussian, size: float = 1.0) -> Gaussian:
        (mean,), (root,) = self.prepare([centre]).derived
        shift, descent = np.split(size * summary[REST] / summary[WEIGHT], [len(mean)])
        if abs(descent).max() <= _STILL * abs(root).max():
            return Gaussian(mean + shift, centre.cov)
        root = root + descent.reshape(root.shape)
        return Gaussian(mean + shift, root**2 if root.ndim == 1 else root.T @ root)


def _as_gaussian(index: int, point: Any) -> Any:
    if not isinstance(point, tuple):
        raise PointError(index, f"is a {type(point).__name__}, but must be a Gaussian(mean, cov)")
    try:
        mean, cov = point
        if not (type(point) is Gaussian and type(mean) is type(cov) is np.ndarray):
            point = Gaussian(mean := np.atleast_1d(mean), cov := np.atleast_1d(cov))
    except ValueError as error:
        raise PointError(index, "must be a Gaussian(mean, cov) of two arrays") from error
    if cov.shape != mean.shape and cov.shape != mean.shape * 2:
        raise PointError(index, f"has a mean of shape {mean.shape} but a cov of shape {cov.shape}")
    return point


def _roots(covariances: Floats) -> Floats:
    """Return an F with FᵀF = A for each covariance A, with exact zeros where A is singular."""
    roots, _, conditions, asymmetries = cholesky(covariances)
    require(asymmetries <= _ROUNDING, "has a covariance that is not symmetric")
    singular = conditions > _NEARLY_SINGULAR
    if singular.any():
        # Correlations, so that a variable in small units is not mistaken for rounding.
        deviations = np.sqrt(np.abs(covariances[singular].diagonal(axis1=1, axis2=2)))[:, None]
        units = np.where(deviations > 0, deviations, deviations.max(axis=2, keepdims=True) + 1e-150)
        values, vectors = np.linalg.eigh(covariances[singular] / units / units.mT)
        valid = np.ones(len(roots), dtype=bool)
        valid[singular] = values[:, 0] >= -_ROUNDING * values[:, -1]
        require(valid, "has a covariance with a negative eigenvalue")
        values[values < 2 * values.shape[1] * np.finfo(float).eps * values[:, -1:]] = 0
        roots[singular] = np.sqrt(values)[:, :, None] * vectors.mT * deviations
    return roots


def _as_matrices(roots: Floats) -> Floats:
    return roots if roots.ndim == 3 else roots[:, :, None] * np.eye(roots.shape[1])


def _add_bures(squares: Floats, F: Floats, G: Floats, i: Indices, j: Indices) -> Floats:
    """Add ‖F‖² + ‖G‖² − 2 Σ σ(F Gᵀ) to ``squares`` or, where that cancels, ‖QF − G‖² itself."""
    singular_values, _ = product_svd(F, G, i, j)
    close = _add_unless_cancelled(squares, F, G, i, j, singular_values)
    for block in blocks(len(close), F[0].size):
        k = close[block]
        squares[k] += (_aligned_offsets(F[i[k]], G[j[k]]) ** 2).sum(axis=(1, 2))
    return squares


def _aligned_offsets(F: Floats, G: Floats) -> Floats:
    """Return QF − G for the orthogonal Q that makes it least."""
    U, _, Vt = np.linalg.svd(G @ F.mT)
    offsets: Floats = U @ Vt @ F - G
    offsets[(F == G).all(axis=(1, 2))] = 0
    return offsets


@kernel
def _add_unless_cancelled(
    squares: Floats, F: Floats, G: Floats, i: Indices, j: Indices, singular_values: Floats
) -> Indices:
    close, count = np.empty(len(i), np.intp), 0
    for k in range(len(i)):
        traces = overlap = 0.0
        for row in range(F.shape[1]):
            overlap += singular_values[k, row]
            for column in range(F.shape[1]):
                traces += F[i[k], row, column] ** 2 + G[j[k], row, column] ** 2
        total = squares[k] + (traces - 2 * overlap)
        if total > _CANCELLED * traces:
            squares[k] = total
        else:
            close[count] = k
            count += 1
    return close[:count]


@kernel
def _squared_gaps(X: Floats, Y: Floats, i: Indices, j: Indices) -> Floats:
    squares = np.empty(len(i))
    for k in range(len(i)):
        squares[k] = squared_gap(X[i[k]], Y[j[k]])
    return squares
