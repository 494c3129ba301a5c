"""Try a metric on real points, and report each promise of the contract that it breaks."""

from geoclust.metric.check.report import Failure, MetricReport
from geoclust.metric.check.run import check_metric

__all__ = ["Failure", "MetricReport", "check_metric"]
