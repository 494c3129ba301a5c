"""Landmark alignment and the shape estimator."""
