"""The point of a family that a frozen SciPy distribution stands for.

SciPy's names mean different things in different laws, so no table of them is kept. The usual
conversions of the law's arguments are tried, and only a point with the law's own density is taken.
"""

import itertools
from typing import Any

import numpy as np

from geoclust.errors import InputError
from geoclust.symbolic.formulas import Array

_LEVELS = np.array([0.001, 0.02, 0.15, 0.4, 0.6, 0.85, 0.98, 0.999])
_MOST_PARAMETERS = 4


@np.errstate(all="ignore")
def candidates(law: Any, width: int) -> tuple[Array, Array, Array]:
    """Return (n, width) points to try, (m, variables) observations, and the law's log densities."""
    log_density = law.logpmf if hasattr(getattr(law, "dist", law), "pmf") else law.logpdf
    if hasattr(law, "args") and width <= _MOST_PARAMETERS:
        given = np.array([*law.args, *law.kwds.values()], dtype=object)
        if any(map(np.ndim, given)):
            raise InputError("a SciPy law with array arguments is many distributions; list them")
        given, x = given.astype(float), law.ppf(_LEVELS)
        values = np.r_[given, 1 / given, np.log(given), given**2, 1 - given, law.mean(), 0, 1]
        points = list(itertools.product(np.unique(values[np.isfinite(values)]), repeat=width))
        return np.array(points), x[:, None], log_density(x)
    if isinstance(getattr(law, "alpha", None), np.ndarray):
        lists = [law.alpha]
    elif isinstance(cov := getattr(law, "cov", None), np.ndarray):
        spreads = cov[np.tril_indices(len(cov))], np.sqrt(cov.diagonal())
        lists = [np.r_[law.mean, spread] for spread in spreads]
    else:
        raise InputError(f"a {type(law).__name__} cannot be converted; give its parameters")
    x = np.reshape(law.rvs(size=len(_LEVELS), random_state=0), (len(_LEVELS), -1))
    fitting = np.reshape([point for point in lists if len(point) == width], (-1, width))
    return fitting, x, np.array([log_density(row) for row in x])
