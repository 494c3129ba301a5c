"""The exact Wasserstein distance between discrete measures, and its barycenters."""

from geoclust_plugins.wasserstein.metric import Wasserstein as Wasserstein
