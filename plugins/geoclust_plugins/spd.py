"""The affine-invariant distance between symmetric positive definite matrices."""

from typing import Any

import numpy as np

from geoclust import InputError, Kind, Metric, PointError
from geoclust.kernels import WIDTH, Floats, Indices, blocks, cholesky, product_svd, run_chunks
from geoclust.metric import Embedding, Packed, as_sequence, as_stack, over_batches, require
from geoclust_plugins.definiteness import REMEDY, SAFE_CONDITION, refuse_rounded

# Asymmetry up to this size is taken for rounding, as in float32.
_ROUNDING = 1e-6
# Beyond this condition, rounding alone decides whether a matrix is definite.
_SINGULAR = 1e15
# Below this distance, the logarithms of eigenvalues near 1 have lost digits.
_CLOSE = 1e-4
# A shorter step would only add rounding to the centre.
_STILL = 1e-15
_CHUNK = 1 << 18


class SPD(Metric):
    """d(A, B) = ‖log(B^−½ A B^−½)‖ between (d, d) positive definite matrices.

    The mean is the geometric one, and is unique (Moakher 2005, "A differential geometric approach
    to the geometric mean of symmetric positive-definite matrices"). Each point is packed with its
    root R and whitener W: A = RᵀR and W A Wᵀ = I.
    """

    axioms = frozenset({"identity", "symmetry", "triangle"})
    kind = Kind.MATRIX
    thread_safe = True
    exact_mean = True

    def prepare(self, X: Any) -> Packed:
        stack = as_stack(given := as_sequence(X), 2)
        if stack.shape[1] != stack.shape[2]:
            raise PointError(0, f"has shape {stack.shape[1:]}, but must be square")
        roots, whiteners, conditions, asymmetries = cholesky(stack)
        require(asymmetries <= _ROUNDING, "is not symmetric")
        if conditions.max(initial=0) >= SAFE_CONDITION:
            cause = "it is singular or has a negative eigenvalue"
            require(conditions < _SINGULAR, f"is not positive definite: {cause}. {REMEDY}")
            refuse_rounded(given, stack, conditions)
        return Packed(stack, roots, whiteners)

    def distances(self, X: Packed, Y: Packed, i: Indices, j: Indices) -> Floats:
        (roots, _), (_, whiteners) = X.derived, Y.derived
        halves = np.log(product_svd(whiteners, roots, j, i)[0])
        result: Floats = 2 * np.sqrt(np.einsum("ka,ka->k", halves, halves))
        close = (result < _CLOSE).nonzero()[0]
        for block in blocks(len(close), roots[0].size):
            k = close[block]
            W, change = whiteners[j[k]], X.points[i[k]] - Y.points[j[k]]
            logs = np.log1p(np.linalg.eigvalsh(W @ (change + change.mT) @ W.mT / 2))
            result[k] = np.sqrt(np.vecdot(logs, logs))
        return result

    def exp(self, a: Floats, v: Floats) -> Floats:
        """Return A^½ exp(A^−½ V A^−½) A^½ for a symmetric (d, d) matrix V.

        Here and in `log` and `inner`, any argument may be an (n, d, d) batch.
        """

        def ends(A: Floats, V: Floats) -> Floats:
            roots, whiteners = self.prepare(A).derived
            return _whitened_exp(roots, whiteners @ V @ whiteners.mT)

        if np.shape(v)[-2:] != np.shape(a)[-2:]:
            raise InputError(f"The velocity has shape {np.shape(v)}, but the point {np.shape(a)}.")
        return over_batches(ends, 2, a, v)

    def log(self, a: Floats, b: Floats) -> Floats:
        """Return A^½ log(A^−½ B A^−½) A^½."""

        def logs(*_: Floats) -> Floats:
            # The matrices as they came show how they were rounded.
            A, B = (self.prepare(x if np.ndim(x) == 3 else [x]).derived for x in (a, b))
            return np.asarray(A[0].mT @ _log_matrices(A[1], B[0]) @ A[0])

        return over_batches(logs, 2, a, b)

    def inner(self, a: Floats, u: Floats, v: Floats) -> Any:
        """Return tr(A⁻¹ U A⁻¹ V)."""

        def products(A: Floats, U: Floats, V: Floats) -> Floats:
            _, W = self.prepare(A).derived
            return np.asarray(((W @ U @ W.mT) * (W @ V @ W.mT).mT).sum(axis=(1, 2)))

        return over_batches(products, 2, a, u, v)

    def embedding_at(self, base: Floats, X: Packed) -> Embedding:
        """Return the upper triangle of log(W X Wᵀ), with the entries off the diagonal times √2."""
        (root,), whitener = self.prepare([base]).derived
        i, j = np.triu_indices(len(root))
        scales = np.where(i == j, 1, np.sqrt(2))

        def to_vectors(points: Packed) -> Floats:
            (roots, _), vectors = points.derived, np.empty((len(points), len(i)))

            def work(start: int, stop: int) -> None:
                vectors[start:stop] = _log_matrices(whitener, roots[start:stop])[:, i, j] * scales

            run_chunks(
                work, len(points), first=self.quick_pairs(points), most=_CHUNK // root.size + 8
            )
            return vectors

        def to_points(vectors: Floats) -> list[Floats]:
            velocities = np.empty((len(vectors), *root.shape))
            velocities[:, i, j] = velocities[:, j, i] = vectors / scales
            return list(_whitened_exp(root, velocities))

        return Embedding(to_vectors, to_points)

    def quick_pairs(self, X: Packed) -> int:
        return max(super().quick_pairs(X), WIDTH)

    def initial_mean(self, X: Packed, weights: Floats) -> Floats:
        """Return the midpoint of the arithmetic and harmonic means, exact for two equal weights."""
        shares, size = weights / weights.sum(), X.shape[-1]
        _, whiteners = X.derived
        arithmetic = np.tensordot(shares, X.points, 1)
        root = cholesky(arithmetic[None])[0][0]
        rows = (np.sqrt(shares)[:, None, None] * whiteners).reshape(-1, size) @ root.T
        values, vectors = np.linalg.eigh(rows.T @ rows)
        # The harmonic mean is the smaller one, so the values are at least 1.
        velocity = (vectors * -np.log(np.maximum(values, 1)) / 2) @ vectors.T
        return arithmetic if len(X) == 1 else _whitened_exp(root, velocity)

    def summarize(self, X: Packed, weights: Floats, centre: Floats) -> Floats:
        """Return the cost, Σ wᵢ, Σ wᵢ stiffnessᵢ and Σ wᵢ log(W Xᵢ Wᵀ), W whitening the centre."""
        packed = self.prepare([centre])
        self.check_comparable(X, packed)
        (roots, _), (_, whitener) = X.derived, packed.derived
        sums, total_log = np.zeros(3), np.zeros(whitener.size)
        for block in blocks(len(X), whitener.size):
            w = weights[block]
            logs, descent = _whitened_logs(whitener, roots[block], w)
            squares = np.einsum("ka,ka->k", logs, logs)
            sums += w @ squares, w.sum(), w @ _stiffness(logs, squares)
            total_log += descent.ravel()
        return np.concatenate((sums, total_log))

    def step(self, summary: Floats, centre: Floats, size: float = 1.0) -> Floats:
        """Take Newton's step with two curvatures: none along the scale, and the mean elsewhere."""
        (root,), _ = self.prepare([centre]).derived
        (_, total, stiffness), descent = summary[:3], summary[3:].reshape(root.shape)
        scaling = descent.trace() / len(root) * np.eye(len(root))
        velocity = size * (scaling / total + (descent - scaling) / stiffness)
        return centre if abs(velocity).max() < _STILL else _whitened_exp(root, velocity)


def _whitened_logs(whitener: Floats, roots: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the logarithms of the eigenvalues of each W Xᵢ Wᵀ, and Σ wᵢ log(W Xᵢ Wᵀ)."""
    each = np.arange(len(roots))
    values, vectors = product_svd(whitener, roots, np.zeros_like(each), each, vectors=True)
    logs, rows = 2 * np.log(values), vectors.reshape(-1, roots.shape[1])
    return logs, (rows.T * (weights[:, None] * logs).ravel()) @ rows


def _log_matrices(whiteners: Floats, roots: Floats) -> Floats:
    """Return each log(W X Wᵀ). A stack of one serves all of the other."""
    each = np.arange(len(roots) if len(whiteners) == 1 else len(whiteners))
    i, j = (each * (len(stack) > 1) for stack in (whiteners, roots))
    values, vectors = product_svd(whiteners, roots, i, j, vectors=True)
    return np.asarray(vectors.mT @ (2 * np.log(values)[:, :, None] * vectors))


def _whitened_exp(root: Floats, velocity: Floats) -> Floats:
    """Return Rᵀ exp(velocity) R, of matrices or of stacks."""
    values, vectors = np.linalg.eigh(velocity)
    moved = (vectors * np.exp(values / 2)[..., None, :]).mT @ root
    return np.asarray(moved.mT @ moved)


def _stiffness(logs: Floats, squares: Floats) -> Floats:
    """Return about the mean eigenvalue of the Hessian of d²/2 over directions of zero trace.

    It is x coth x where a direction mixes two eigenvectors whose logs differ by 2x, and else 1.
    """
    size = logs.shape[1]
    variances = np.abs(squares - np.einsum("ka->k", logs) ** 2 / size) / max(size - 1, 1)
    x = np.sqrt(variances / 2) + 1e-100
    return np.asarray((size * x / np.tanh(x) + 2) / (size + 2))
