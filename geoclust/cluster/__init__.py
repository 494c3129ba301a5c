"""Estimators that know only the Metric contract."""
