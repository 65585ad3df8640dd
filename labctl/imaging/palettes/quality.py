"""How well a clustering fits."""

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
    seconds: float
    error_rgb: float
    """The mean distance from the own colour, in RGB of 0 to 255."""
    error_de00: float
    silhouette: float | None
    """In RGB, as is the next. Neither is defined for one colour."""
    davies_bouldin: float | None


def quality(cloud: Cloud, rgb: Floats, labels: Ints, seconds: float) -> Quality:
    steps = (np.arange(_SILHOUETTE_SAMPLE) + 0.5) / _SILHOUETTE_SAMPLE * cloud.weights.sum()
    rows, counts = np.unique(np.searchsorted(cloud.weights.cumsum(), steps), return_counts=True)
    return Quality(
        seconds,
        cloud.mean_of(_from_own(cloud, rgb, labels)),
        error_de00(cloud, rgb, labels),
        silhouette(Cloud(cloud.points[rows], counts.astype(float)), renumbered(labels[rows])),
        davies_bouldin(cloud, labels),
    )


def error_de00(cloud: Cloud, rgb: Floats, labels: Ints) -> float:
    return cloud.mean_of(delta_e00(*np.array([cloud.in_lab.points, cielab(rgb)[labels]], np.float32)))


def silhouette(sample: Cloud, labels: Ints) -> float | None:
    """The weights are counts."""
    if labels.max() == 0:
        return None
    own = labels[:, None] == np.arange(labels.max() + 1)
    members = own * sample.weights[:, None]
    others = members.sum(axis=0) - own
    means = distances(sample.points, sample.points) @ members / np.maximum(others, 1)
    within, beyond = means[own], np.where(own, np.inf, means).min(axis=1)
    return sample.mean_of((beyond - within) / np.maximum(beyond, within) * (others[own] > 0))


def davies_bouldin(cloud: Cloud, labels: Ints) -> float | None:
    if labels.max() == 0:
        return None
    centres = cloud.means_by(labels)
    spreads = np.bincount(labels, cloud.weights * _from_own(cloud, centres, labels)) / np.bincount(
        labels, cloud.weights
    )
    apart = distances(centres, centres)
    np.fill_diagonal(apart, 0)
    return float(((spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean())


def _from_own(cloud: Cloud, centres: Floats, labels: Ints) -> Floats:
    offsets = cloud.points - centres[labels]
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))
