from .choice import Choice as Choice, choose_n_clusters as choose_n_clusters
from .data.scheduler import connect as connect
from .kmeans.estimator import FrechetKMeans as FrechetKMeans
from .kmedoids import FrechetKMedoids as FrechetKMedoids
from .minibatch import MiniBatchFrechetKMeans as MiniBatchFrechetKMeans
from .silhouette import (
    silhouette_samples as silhouette_samples,
    silhouette_score as silhouette_score,
)
