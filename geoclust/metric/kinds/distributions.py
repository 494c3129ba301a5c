"""The distributions of one family."""

import contextlib
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geoclust import symbolic
from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.inputs.names import Names
from geoclust.kernels import Floats
from geoclust.metric.batches import Point
from geoclust.metric.compounds import Gaussian
from geoclust.metric.kinds.base import Kind, Need, PointKind
from geoclust.metric.kinds.gaussians import Gaussians

if TYPE_CHECKING:
    from geoclust.symbolic import Family


class Distributions(PointKind):
    """A (d,) array of the parameters of a family, a `Gaussian` or a frozen SciPy distribution."""

    name, fittable, validated = Kind.DISTRIBUTION, True, False
    family = Need["Family | str"]("a Family, or the name of one")

    @classmethod
    def of(cls, family: "Family | str") -> Self:
        """Return the kind of a family's points, where there is no metric."""
        return cls(SimpleNamespace(family=family, coordinate_names=lambda width: None))

    def coordinate_names(self, width: int) -> Names | None:
        with contextlib.suppress(InputError):
            return self.declared_names(width) or symbolic.resolve_family(self.family, width).names
        return None

    def unlabel_point(self, point: Any, seen: Seen) -> Point:
        if isinstance(point, Gaussian):
            point = _frozen(Gaussians().unlabel_point(point, seen.setdefault("axes", {})))
        if not hasattr(point, "rvs"):
            return super().unlabel_point(point, seen)
        if callable(point):
            raise InputError("this SciPy distribution has no parameters yet; call it with them")
        return self._family(np.size(point.rvs(random_state=0))).point_of(point)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return symbolic.resolve_family(self.family).random_points(rng, count)

    def variable_names(self, width: int) -> Names | None:
        return tuple(map(str, self._family(width).variables))

    def fit(
        self, samples: list[Floats], censored: Any, degrees: bool | None
    ) -> tuple[Any, dict[int, str]]:
        family = self._family(max(sample.shape[1] for sample in samples))
        fits = family.fit_many(samples, censored=censored, drop_failed=True, degrees=degrees)
        return fits.parameters, fits.failures

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        known = len(X) and hasattr(self, "family")
        if known and len(symbolic.resolve_family(self.family, np.size(X[0])).variables) == 1:
            return plot.densities(X, self.family, **clusters)
        return super().draw(plot, X, names, **clusters)

    def _family(self, variables: int) -> "Family":
        """Return the family. One that is given by name takes the observations' dimension."""
        family = symbolic.resolve_family(self.family)
        if isinstance(self.family, str) and len(family.variables) not in (1, variables):
            return symbolic.get_family(self.family, dimension=variables)
        return family


def _frozen(point: Gaussian) -> Any:
    from scipy.stats import multivariate_normal

    try:
        return multivariate_normal(*point)
    except ValueError as error:
        raise InputError(f"this Gaussian has no density ({error})") from None
