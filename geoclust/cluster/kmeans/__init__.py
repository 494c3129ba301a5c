"""Fréchet k-means: its state, Lloyd's iteration, and the search for a good start."""

from geoclust.cluster.kmeans.estimator import FrechetKMeans as FrechetKMeans
