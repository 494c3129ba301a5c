"""The distributions of one family."""

import contextlib
import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geoclust import symbolic
from geoclust.errors import InputError
from geoclust.inputs.labelled import Seen
from geoclust.inputs.names import Names
from geoclust.metric.batches import Point
from geoclust.metric.compounds import Gaussian
from geoclust.metric.kinds.base import Kind, Need, Observations, PointKind
from geoclust.metric.kinds.gaussians import Gaussians
from geoclust.metric.kinds.moments import triangles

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
        normal = type(point).__name__ == "multivariate_normal_frozen" and self._takes_gaussians
        if isinstance(point, Gaussian) or normal:
            point = Gaussians().unlabel_point(point, seen.setdefault("axes", {}))
            if self._takes_gaussians:
                return point
            point = _frozen(point)
        if not hasattr(point, "rvs"):
            return super().unlabel_point(point, seen)
        if callable(point):
            raise InputError("this SciPy distribution has no parameters yet; call it with them")
        return self._family(np.size(point.rvs(random_state=0))).point_of(point)

    def sample(self, rng: np.random.Generator, count: int) -> Any:
        return symbolic.resolve_family(self.family).random_points(rng, count)

    def variable_names(self, width: int) -> Names | None:
        return self._family(width).observed

    def fit(self, samples: Observations) -> tuple[Any, dict[int, str]]:
        family = self._family(max(sample.shape[1] for sample in samples.groups))
        if isinstance(self.family, str) and isinstance(family, symbolic.Categorical):
            highest = max(sample.max(initial=0) for sample in samples.groups)
            family = symbolic.get_family(
                self.family, dimension=max(int(highest) + 1, family.dimension)
            )
        fits = family.fit_many(**samples._asdict(), drop_failed=True)
        return fits.parameters, fits.failures

    def to_rows(self, point: Point) -> list[list[Any]]:
        return super().to_rows(self.to_json(point))

    def to_json(self, point: Point) -> Any:
        return triangles([point])[0] if isinstance(point, Gaussian) else point

    def columns(self, points: Sequence[Point], given: Names) -> Sequence[str]:
        return super().columns(list(map(self.to_json, points)), given)

    def draw(self, plot: Any, X: Any, names: Sequence[str], **clusters: Any) -> Any:
        known = len(X) and hasattr(self, "family")
        family = known and symbolic.resolve_family(self.family, np.size(self.to_json(X[0])))
        if family and len(family.observed) == 1 and not isinstance(X[0], Gaussian):
            return plot.densities(X, self.family, **clusters)
        return super().draw(plot, X, names, **clusters)

    @functools.cached_property
    def _takes_gaussians(self) -> bool:
        return isinstance(symbolic.resolve_family(self.family), symbolic.Normal)

    def _family(self, variables: int) -> "Family":
        """Return the family. One that is given by name takes the observations' dimension."""
        family = symbolic.resolve_family(self.family)
        if isinstance(self.family, str) and len(family.observed) not in (1, variables):
            return symbolic.get_family(self.family, dimension=variables)
        return family


def _frozen(point: Gaussian) -> Any:
    from scipy.stats import multivariate_normal

    try:
        return multivariate_normal(*point)
    except ValueError as error:
        raise InputError(f"this Gaussian has no density ({error})") from None
