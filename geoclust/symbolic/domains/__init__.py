"""The sets over which variables and parameters range, and their maps onto the real line."""

from geoclust.symbolic.domains.spaces import Domain as Domain
