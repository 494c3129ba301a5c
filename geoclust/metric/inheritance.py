"""A subclass that changes the distance inherits nothing that was written for the old one."""

from geoclust.metric.declarations import own
from geoclust.metric.embedding import is_inner_product

_MEASURING = "distance", "distances", "paired", "pairwise"
_SUMMING = "summarize", "step", "summarize_clusters", "convex_at", "additive_mean"
_DEPENDENT = (
    *(*_MEASURING, *_SUMMING, "compiled_distance", "fill_matrix", "nearest", "quick_pairs"),
    *("lower_bound", "lower_bounds", "has_lower_bound", "looseness", "exact_mean", "thread_safe"),
    *("inner", "embedding_at", "has_embedding", "estimate_squares", "coarsened", "finish_mean"),
)


def drop_outdated(cls: type, contract: type) -> None:
    """Put the contract's defaults in place of members that are older than the class's distance.

    A mean, `exp` and `log` stay: k-means measures every centre that they propose.
    """
    bases = [base for base in cls.__mro__ if base not in contract.__mro__]

    def age(name: str) -> int:
        return next((k for k, base in enumerate(bases) if name in vars(base)), len(bases))

    # A first `distances` only speeds up `distance`, but a second replaces the first.
    batched = [k for k, base in enumerate(bases) if own(base, "distances")]
    single = [k for k, base in enumerate(bases) if own(base, "distance")]
    newest = min(single + batched[:-1], default=len(bases))
    measured = [k for k, base in enumerate(bases) if any(own(base, name) for name in _MEASURING)]
    outdated = [name for name in _DEPENDENT if newest < age(name) <= max(measured, default=0)]
    if "summarize" in outdated and age("initial_mean") > newest:
        outdated.append("initial_mean")
    # Centres found among vectors are averages, which a mean that came later may not allow.
    if min(map(age, ("mean", "improve_mean", "step"))) < age("embedding_at") < len(bases):
        outdated += ["inner", "embedding_at", "has_embedding"]
    if min(map(age, ("mean", "improve_mean"))) < age("finish_mean") < len(bases):
        outdated.append("finish_mean")
    for name in outdated:
        if name != "inner" or (age(name) and is_inner_product(getattr(cls, name))):
            setattr(cls, name, getattr(contract, name))
