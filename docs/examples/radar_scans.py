"""Experiment 1 of Baum et al.: recover two targets from ten cluttered radar scans.

Prints the scores over 100 seeds, and saves the picture radar_scans.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

import geoclust as gc

METRIC = gc.get_metric("ospa", cutoff=0.5)
# A target's point is found if a point of the centre, its own, is this near.
RADII = 0.06, 0.1, 0.15


def cluster(seed):
    scans, truth = gc.datasets.radar_scans(random_state=seed)
    return scans, truth, gc.FrechetKMeans(2, metric=METRIC, random_state=seed).fit(scans)


def score(seed):
    """Return whether the groups are right, if all points are found at each radius, and sizes."""
    _, truth, model = cluster(seed)
    patterns = gc.datasets.radar_patterns()
    centres = [model.cluster_centers_[j] for j in model.predict(patterns)]
    found = [
        all(
            gc.get_metric("gospa", cutoff=radius).match(*pair).missed == 0
            for pair in zip(patterns, centres, strict=True)
        )
        for radius in RADII
    ]
    return adjusted_rand_score(truth, model.labels_) == 1, found, [len(c) for c in centres]


def draw(seed):
    scans, _, model = cluster(seed)
    figure, axes = plt.subplot_mosaic(
        "01234aabb;56789aabb", figsize=(12, 3.2), layout="constrained"
    )
    for i, (scan, label) in enumerate(zip(scans, model.labels_, strict=True)):
        axes[str(i)].scatter(*scan.T, s=12, color=gc.plot.COLOURS[label])
        axes[str(i)].set_title(f"scan {i}")
    for j, (name, centre) in enumerate(zip("ab", model.cluster_centers_, strict=True)):
        members = np.concatenate([scans[i] for i in np.flatnonzero(model.labels_ == j)])
        axes[name].scatter(*members.T, s=12, color=gc.plot.COLOURS[j])
        axes[name].scatter(*centre.T, s=160, facecolors="none", edgecolors="black")
        axes[name].set_title(f"cluster {j}: a centre of {len(centre)} points")
    for ax in axes.values():
        ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[], aspect="equal")
    return figure


if __name__ == "__main__":
    groups, found, sizes = zip(*map(score, range(100)), strict=True)
    print(f"Both groups: {sum(groups)} of 100 seeds")
    for radius, count in zip(RADII, np.sum(found, axis=0), strict=True):
        print(f"All 18 points, within {radius}: {count} of 100 seeds")
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        print(f"Centres of {size} points: {count} of 200")
    draw(0).savefig("radar_scans.png", dpi=80)
