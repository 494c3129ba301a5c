"""Experiment 2 of Baum et al.: pairs of points whose order is lost, as vectors and as sets.

Prints the scores over 100 seeds, and saves the picture swapped_pairs.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

import geoclust as gc

MEANS = [[(2, 2), (4, 4)], [(4, 2), (6, 0)]]
OSPA = gc.get_metric("ospa", cutoff=np.inf)
ONE_START = {"init": "random", "n_init": 1, "local_search": False}
METHODS = {
    "k-means on stacked vectors": (gc.get_metric("euclidean"), (-1, 4)),
    "k-means on sets, OSPA": (OSPA, (-1, 2, 2)),
}


def cluster(pairs, method, seed, **options):
    metric, shape = METHODS[method]
    model = gc.FrechetKMeans(2, metric=metric, random_state=seed, **options)
    return model.fit(pairs.reshape(shape))


def score(method, seed, **options):
    """Return the adjusted Rand index, and how far the centres are from the true means."""
    pairs, truth = gc.datasets.swapped_pairs(random_state=seed)
    model = cluster(pairs, method, seed, **options)
    errors = OSPA.pairwise(MEANS, np.reshape(model.cluster_centers_, (2, 2, 2))).min(axis=1)
    return adjusted_rand_score(truth, model.labels_), errors.mean()


def draw(seed):
    pairs, truth = gc.datasets.swapped_pairs(random_state=seed)
    figure, axes = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
    panels = {"true groups": (truth, [])}
    for method in METHODS:
        model = cluster(pairs, method, seed)
        panels[method] = model.labels_, model.cluster_centers_
    for ax, (title, (labels, centres)) in zip(axes, panels.items(), strict=True):
        for pair, label in zip(pairs, labels, strict=True):
            ax.plot(*pair.T, ".-", color=gc.plot.COLOURS[label], linewidth=0.8)
        for centre in centres:
            ax.plot(*centre.reshape(2, 2).T, "o-", color="black", linewidth=2)
        ax.set(title=title, aspect="equal")
    return figure


if __name__ == "__main__":
    for method in METHODS:
        for name, options in (("one start, as in the paper", ONE_START), ("defaults", {})):
            ari, error = np.transpose([score(method, seed, **options) for seed in range(100)])
            print(
                f"{method} ({name}): both groups in {np.sum(ari == 1)} of 100 seeds, "
                f"mean ARI {ari.mean():.2f}, centres off by {error.mean():.2f}"
            )
    draw(0).savefig("swapped_pairs.png", dpi=80)
