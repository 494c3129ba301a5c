"""Geodesics of blocks without a closed form, compiled once for all families."""
