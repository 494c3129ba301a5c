"""Random generators, from what users pass for one."""

from typing import Any

import numpy as np

from geoclust.errors import InputError


def as_generator(random_state: Any) -> np.random.Generator:
    """Return the generator meant by a seed, a RandomState, a Generator or None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be None, a generator or a whole number ≥ 0, not {random_state!r}."
        ) from error
