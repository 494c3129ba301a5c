"""Maximum-likelihood fits of a family to many samples, compiled from its density."""

from geoclust.symbolic.fitting.fit import fit, fit_many
from geoclust.symbolic.fitting.results import FitError, Fits

__all__ = ["FitError", "Fits", "fit", "fit_many"]
