"""How well a clustering fits. scikit-learn's silhouette and Davies-Bouldin take no weights, and are slow to import."""

from dataclasses import dataclass

import numpy as np

from ...light.differences import delta_e00
from ...spectrum import Floats, Ints
from .histogram import Cloud
from .kmeans import renumbered
from .spaces import cielab, distances

_SILHOUETTE_SAMPLE = 400


@dataclass(frozen=True)
class Quality:
    """The time that a clustering took, and its errors."""

    seconds: float
    error_rgb: float
    """The mean distance from the own colour, in RGB of 0 to 255."""
    error_de00: float
    silhouette: float | None
    """In RGB, as is the next. Neither is defined for one colour."""
    davies_bouldin: float | None


def quality(cloud: Cloud, rgb: Floats, labels: Ints, seconds: float) -> Quality:
    """Score a clustering, given its colours and each point's own among them."""
    # The silhouette needs every pair of points, so it takes a sample at even steps of the cumulative weight.
    steps = (np.arange(_SILHOUETTE_SAMPLE) + 0.5) / _SILHOUETTE_SAMPLE * cloud.weights.sum()
    rows, counts = np.unique(np.searchsorted(cloud.weights.cumsum(), steps), return_counts=True)
    sample = Cloud(cloud.points[rows], counts.astype(float))
    return Quality(
        seconds=seconds,
        error_rgb=cloud.mean_of(_from_own_centre(cloud, rgb, labels)),
        error_de00=error_de00(cloud, rgb, labels),
        silhouette=silhouette(sample, renumbered(labels[rows])),
        davies_bouldin=davies_bouldin(cloud, labels),
    )


def error_de00(cloud: Cloud, rgb: Floats, labels: Ints) -> float:
    """Give a point's mean CIEDE2000 from its own colour."""
    points_lab, own_lab = np.array([cloud.in_lab.points, cielab(rgb)[labels]], np.float32)
    return cloud.mean_of(delta_e00(points_lab, own_lab))


def silhouette(sample: Cloud, labels: Ints) -> float | None:
    """Compute the mean silhouette of points whose weights are counts. One cluster has none."""
    if labels.max() == 0:
        return None
    # Each of these is point by cluster.
    is_own = labels[:, None] == np.arange(labels.max() + 1)
    members = is_own * sample.weights[:, None]
    other_members = members.sum(axis=0) - is_own
    mean_distances = distances(sample.points, sample.points) @ members / np.maximum(other_members, 1)

    within = mean_distances[is_own]
    to_next_cluster = np.where(is_own, np.inf, mean_distances).min(axis=1)
    silhouettes = (to_next_cluster - within) / np.maximum(to_next_cluster, within)
    is_alone = other_members[is_own] == 0
    return sample.mean_of(np.where(is_alone, 0, silhouettes))


def davies_bouldin(cloud: Cloud, labels: Ints) -> float | None:
    """Compute the Davies-Bouldin index of weighted points. One cluster has none."""
    if labels.max() == 0:
        return None
    centres = cloud.means_by(labels)
    summed_distances = np.bincount(labels, cloud.weights * _from_own_centre(cloud, centres, labels))
    spreads = summed_distances / np.bincount(labels, cloud.weights)
    apart = distances(centres, centres)
    np.fill_diagonal(apart, 0)
    overlaps = (spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)
    return float(overlaps.max(axis=1).mean())


def _from_own_centre(cloud: Cloud, centres: Floats, labels: Ints) -> Floats:
    offsets = cloud.points - centres[labels]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))
