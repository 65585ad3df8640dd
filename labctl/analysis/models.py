"""Models from a spectrum to its score, as scikit-learn estimators that take spectra on the grid."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from ..light.metrics import metrics
from ..light.tm30 import HUE_BINS
from ..spectrum import GRID_NM, Floats
from .gaussian_process import GroupedGaussianProcess
from .network import Network, train

COMPONENTS = 5
_WATCHED_SHARE = 9 / 51  # the paper trains on 42 spectra and stops on 9


class Networks(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The median of several networks, each with its own start and split, since one alone is a lottery."""

    def __init__(self, width: int = 10, count: int = 10, seed: int = 0) -> None:
        self.width, self.count, self.seed = width, count, seed

    def fit(self, x: Floats, y: Floats) -> Self:
        rng = np.random.default_rng(self.seed)
        self.networks_ = []
        for _ in range(self.count):
            watched, taught = np.split(rng.permutation(len(y)), [max(round(_WATCHED_SHARE * len(y)), 1)])
            start = Network.nguyen_widrow(x.shape[1], self.width, rng)
            self.networks_.append(train(start, x[taught], y[taught], x[watched], y[watched]))
        return self

    def predict(self, x: Floats) -> Floats:
        return np.asarray(np.median([network(x) for network in self.networks_], axis=0))


def _peak_one_at_5_nm(spectra: Floats) -> Floats:
    sampled = spectra[:, ::5]
    return np.asarray(sampled / sampled.max(axis=1, keepdims=True))


def _rf(spectra: Floats) -> Floats:
    return metrics(GRID_NM, spectra).rf[:, None]


def _colorimetry(spectra: Floats) -> Floats:
    each = metrics(GRID_NM, spectra)
    return np.column_stack([each.rf, each.rg, each.cct_k, each.duv, each.chroma_shift])


def _principal_scores() -> Any:
    return make_pipeline(FunctionTransformer(_peak_one_at_5_nm), StandardScaler(), PCA(COMPONENTS, svd_solver="full"))


def paper_model() -> Any:
    """PCA of the standardised spectra, scores and target scaled to 0..1, then a 5-10-1 network."""
    networks = TransformedTargetRegressor(Networks(), transformer=MinMaxScaler(), check_inverse=False)
    return make_pipeline(_principal_scores(), MinMaxScaler(), networks)


def default_model() -> Any:
    """A Gaussian process on Rf, Rg, CCT, Duv, the local chroma shifts and the paper's PCA scores."""
    process = GroupedGaussianProcess((1, 1, 1, 1, HUE_BINS, COMPONENTS))
    return make_pipeline(
        make_union(FunctionTransformer(_colorimetry), _principal_scores()),
        StandardScaler(),
        TransformedTargetRegressor(process, transformer=StandardScaler(), check_inverse=False),
    )


def models() -> dict[str, Any]:
    return {
        "paper": paper_model(),
        "default": default_model(),
        "rf": make_pipeline(FunctionTransformer(_rf), LinearRegression()),
        "constant": DummyRegressor(),
    }
