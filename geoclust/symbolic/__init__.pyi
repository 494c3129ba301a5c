from .block import Block as Block, Factor as Factor, Region as Region
from .catalogue import (
    describe_families as describe_families,
    get_family as get_family,
    list_families as list_families,
    resolve_family as resolve_family,
)
from .direct import Categorical as Categorical, Multinomial as Multinomial, Normal as Normal
from .domains.spaces import Domain as Domain
from .family import Family as Family
from .fitting.results import FitError as FitError, Fits as Fits
from .formulas.parser import parse_formula as parse_formula
from .geometry import Geometry as Geometry
from .tensor import MetricTensor as MetricTensor
from .verify.claims import verify_claims as verify_claims
from .verify.report import Report as Report
