"""How a solve can end. Kernels return a code, and one table turns it into a message."""

SOLVED, DIVERGED, UNRESOLVED, NOT_SHORTEST, NO_ROOT, LEFT_DOMAIN, NOT_UNIQUE, STUCK = range(8)
TOO_FAR, AT_EDGE, ALONG_EDGE = range(8, 11)

REASONS = {
    DIVERGED: (
        "no geodesic was found; it may run into the edge of the domain or a singularity of the "
        "metric, so try nearer points or fix a parameter"
    ),
    ALONG_EDGE: (
        "the shortest path touches an edge of the domain or a singular point, so it has a length "
        "but is no geodesic"
    ),
    UNRESOLVED: "the curve bends too sharply to be measured to this tolerance; try a larger tol",
    NOT_SHORTEST: (
        "a path shorter than every geodesic found runs towards the edge of the domain; "
        "widen the domain, or try points further from its edge"
    ),
    STUCK: (
        "the shortest path found is no geodesic; it may run towards the edge of the domain or a "
        "singularity, along a kink of the metric or across a jump, so smooth the metric there"
    ),
    NO_ROOT: 'the equation of the Taylor curve has no root; use solver="exact", the default',
    LEFT_DOMAIN: "the curve leaves the domain; try a shorter one",
    TOO_FAR: "they lie too far apart for floating point; check the units of the two",
    AT_EDGE: (
        "the first lies on an edge, where a velocity has no components in the parameters; "
        "use geodesic(a, b, t), or start from the other point"
    ),
    NOT_UNIQUE: "they are antipodes, so the geodesic is not unique; move one of them slightly",
}


class Unsolved(Exception):
    """The solve for one item of a batch failed. The caller knows which points those were."""

    def __init__(self, item: int, status: int) -> None:
        super().__init__(item, status)
        self.item, self.status = item, status
        self.reason = REASONS[status]
        self.diverged, self.has_length = status == DIVERGED, status in (AT_EDGE, ALONG_EDGE)
