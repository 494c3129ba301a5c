"""The best masses for given sites, as one linear program. On a grid that is the barycenter.

See Anderes, Borgwardt and Miller (2016), "Discrete Wasserstein barycenters: optimal transport for
discrete data".
"""

import numpy as np

from geoclust.kernels import Floats, Indices
from geoclust_plugins.wasserstein.measures import Measures, one_measure

# The time grows much faster than the size, and beyond this descent comes close enough.
MAX_UNKNOWNS = 30_000


def optimum_if_small(X: Measures, shares: Floats, bins: Floats) -> list[Measures]:
    """Return a list of the best measure on the bins, or an empty one if that is too much work."""
    if X.sizes.sum() * len(bins) > MAX_UNKNOWNS:
        return []
    from scipy.spatial.distance import cdist

    atoms = X.values[X.rows()]
    masses = best_masses(cdist(atoms[:, :-1], bins, "sqeuclidean"), atoms[:, -1], X.sizes, shares)
    return [] if masses is None else [one_measure(bins, masses)]


def best_masses(costs: Floats, masses: Floats, sizes: Indices, shares: Floats) -> Floats | None:
    """Return the sites' masses, given the cost from each atom of all measures to each site."""
    from scipy import optimize, sparse

    (atoms, bins), owners = costs.shape, np.repeat(np.arange(len(sizes)), sizes)
    costs = shares[owners, None] * costs
    # The unknowns are the flows from each atom to each bin. Each atom sends its mass, and each
    # measure delivers to the bins what the next one does.
    sent = sparse.kron(sparse.eye(atoms), np.ones((1, bins)))
    members = sparse.csr_array((np.ones(atoms), (owners, np.arange(atoms))))
    delivered = sparse.kron(members[1:] - members[:-1], sparse.eye(bins))
    result = optimize.linprog(
        costs.ravel() / (costs.mean() or 1),
        A_eq=sparse.vstack([sent, delivered]),
        b_eq=np.append(masses, np.zeros(delivered.shape[0])),
    )
    return shares[owners] @ result.x.reshape(costs.shape).clip(0) if result.success else None
