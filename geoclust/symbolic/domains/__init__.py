"""The sets over which variables and parameters range, and their maps onto the real line."""

from geoclust.symbolic.domains.spaces import Domain, Group, Space

__all__ = ["Domain", "Group", "Space"]
