"""A Gaussian mixture of weighted points. scikit-learn's takes no weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...spectrum import Floats, Ints
from .histogram import Cloud

_SETTLED = 1e-3
_MOST_STEPS = 100
_MANY_POINTS = 2000
"""With more, single precision halves the time."""
_ROWS, _COLUMNS = np.triu_indices(4)
_LEAST_LOG = -40
"""A smaller responsibility changes no sum, and slows the arithmetic."""


def mixture(cloud: Cloud, labels: Ints, point_variance: float) -> tuple[Floats, Ints]:
    """Fit full covariances by EM, from a partition. Give the means, and each point's likeliest component.

    Each point stands for a spread of `point_variance` in every channel, which also keeps a component from collapsing.
    """
    centre = np.average(cloud.points, axis=0, weights=cloud.weights)
    shares = cloud.weights / cloud.weights.sum()
    precision: Any = np.float32 if len(cloud) > _MANY_POINTS else np.float64
    # With a 1 after each point, the moments and the log densities are both linear in these ten products.
    lifted = np.vstack([(cloud.points - centre).T, np.ones(len(cloud))], dtype=precision)
    products = lifted[_ROWS] * lifted[_COLUMNS]
    weighted = (products * shares.astype(precision)).T

    responsibilities = (labels == np.arange(labels.max() + 1)[:, None]).astype(precision)
    means, factors = _maximise(responsibilities @ weighted, point_variance)
    last_likelihood = -np.inf
    for _ in range(_MOST_STEPS):
        likelihood = shares @ _expect(factors.astype(precision), products, out=responsibilities)
        means, factors = _maximise(responsibilities @ weighted, point_variance)
        if abs(likelihood - last_likelihood) < _SETTLED:
            break
        last_likelihood = likelihood
    log_densities = products.T @ factors.T.astype(precision)
    return means + centre, log_densities.argmax(axis=1)


def _expect(factors: NDArray[Any], products: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
    """Write the responsibilities into `out`, as component by point, and give each point's log likelihood.

    Every step works in that one array, which saves time.
    """
    log_densities = np.matmul(factors, products, out=out)
    largest = log_densities.max(axis=0)
    log_densities -= largest
    np.maximum(log_densities, _LEAST_LOG, out=log_densities)
    densities = np.exp(log_densities, out=out)
    totals = densities.sum(axis=0)
    densities /= totals
    return np.asarray(largest + np.log(totals))


def _maximise(sums: NDArray[Any], point_variance: float) -> tuple[Floats, Floats]:
    """Estimate the means, and the factors that turn a point's products into its log density in each component."""
    moments = np.empty((len(sums), 4, 4))
    moments[:, _ROWS, _COLUMNS] = moments[:, _COLUMNS, _ROWS] = sums / sums[:, -1:]
    means = moments[:, 3, :3].copy()
    moments += np.diag([point_variance, point_variance, point_variance, 0])
    # The inverse holds the precision, and its quadratic form is the squared Mahalanobis distance plus 1.
    inverse = np.linalg.inv(moments)
    factors = -inverse[:, _ROWS, _COLUMNS] * np.where(_ROWS == _COLUMNS, 0.5, 1)
    spread = point_variance * np.trace(inverse[:, :3, :3], axis1=1, axis2=2)
    factors[:, -1] += np.log(sums[:, -1]) - (np.linalg.slogdet(moments)[1] + spread) / 2
    return means, factors
