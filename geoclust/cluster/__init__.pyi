from .kmeans import FrechetKMeans as FrechetKMeans
