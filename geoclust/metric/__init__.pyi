from . import kinds as kinds
from .batches import (
    Batch as Batch,
    Packed as Packed,
    Point as Point,
    Ragged as Ragged,
    Unlabelled as Unlabelled,
    take as take,
)
from .check import check_metric as check_metric
from .contract import Metric as Metric
from .descriptions import (
    MetricDescription as MetricDescription,
    describe_metrics as describe_metrics,
)
from .distances.estimates import Estimate as Estimate
from .distances.pairs import measure as measure
from .distances.tables import matrix as matrix
from .door import admit as admit
from .elements import element_tables as element_tables, step_towards as step_towards
from .embedding import Embedding as Embedding
from .faults import PairError as PairError
from .kinds import (
    Gaussian as Gaussian,
    Kind as Kind,
    Measure as Measure,
    PointKind as PointKind,
    kind_of as kind_of,
)
from .means.karcher import COST as COST, REST as REST, WEIGHT as WEIGHT
from .means.medoid import thinned as thinned
from .nested import Nested as Nested
from .registry import (
    get_metric as get_metric,
    list_metrics as list_metrics,
    register_metric as register_metric,
    resolve_base as resolve_base,
    resolve_metric as resolve_metric,
)
from .scaffold import write_plugin as write_plugin
from .validation import (
    as_ragged as as_ragged,
    as_sequence as as_sequence,
    as_stack as as_stack,
    as_weights as as_weights,
    over_batches as over_batches,
    require as require,
)
