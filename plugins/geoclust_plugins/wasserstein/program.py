"""The barycenter on a small grid for p = 2, as one linear program.

See Anderes, Borgwardt and Miller (2016), "Discrete Wasserstein barycenters: optimal transport for
discrete data".
"""

import numpy as np

from geoclust.kernels import Floats
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# The time grows much faster than the size, and beyond this descent comes close enough.
_MAX_UNKNOWNS = 30_000


def optimum_if_small(X: Measures, shares: Floats, bins: Floats) -> list[Measures]:
    """Return a list of the best measure on the bins, or an empty one if that is too much work."""
    if X.sizes.sum() * len(bins) > _MAX_UNKNOWNS:
        return []
    from scipy import optimize, sparse, spatial

    atoms, owners = X.values[X.rows()], np.repeat(np.arange(len(X)), X.sizes)
    costs = shares[owners, None] * spatial.distance.cdist(atoms[:, :-1], bins, "sqeuclidean")
    # The unknowns are the flows from each atom to each bin. Each atom sends its mass, and each
    # measure delivers to the bins what the next one does.
    sent = sparse.kron(sparse.eye(len(atoms)), np.ones((1, len(bins))))
    members = sparse.csr_array((np.ones(len(atoms)), (owners, np.arange(len(atoms)))))
    delivered = sparse.kron(members[1:] - members[:-1], sparse.eye(len(bins)))
    result = optimize.linprog(
        costs.ravel() / (costs.mean() or 1),
        A_eq=sparse.vstack([sent, delivered]),
        b_eq=np.append(atoms[:, -1], np.zeros(delivered.shape[0])),
    )
    if not result.success:
        return []
    return [one_measure(bins, shares[owners] @ result.x.reshape(costs.shape).clip(0))]
