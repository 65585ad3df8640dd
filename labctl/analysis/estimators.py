"""Every model from a spectrum to its score, as a scikit-learn estimator. A row of X is a spectrum on the grid.

As scikit-learn requires, an attribute whose name ends in an underscore is created by `fit`.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from ..errors import InputError
from ..spectrum import GRID_NM, Floats
from .features import Components, at_5_nm, colorimetry
from .model import Model
from .network import Network, train

_VALIDATION_SHARE = 9 / 51  # the paper trains on 42 spectra and stops on 9
_MOST_OVERSHOOT = 0.2  # of the scale; estimates from incomplete ratings may pass its ends a little


def _as_spectra(x: Any) -> Floats:
    spectra = np.asarray(x, dtype=float)
    if spectra.ndim != 2 or spectra.shape[1] != GRID_NM.size:
        raise InputError(f"X has shape {spectra.shape}. Give a spectrum a row, on 380-780 nm at 1 nm.")
    return spectra


class PrincipalScores(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer from spectra to the scores of their five principal components."""

    def fit(self, x: Any, y: Any = None) -> Self:
        self.components_ = Components.of(_as_spectra(x))
        return self

    def transform(self, x: Any) -> Floats:
        return self.components_.scores(_as_spectra(x))


class Networks(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """One tanh network or, since one alone depends much on chance, the median of several."""

    def __init__(self, width: int = 10, count: int = 1, random_state: int = 0) -> None:
        self.width = width
        self.count = count
        self.random_state = random_state

    def fit(self, x: Floats, y: Floats) -> Self:
        """Train each network from its own start, and on its own split into training and validation points."""
        rng = np.random.default_rng(self.random_state)
        validation_count = max(round(_VALIDATION_SHARE * len(y)), 1)
        self.networks_ = []
        for _ in range(self.count):
            validation, training = np.split(rng.permutation(len(y)), [validation_count])
            start = Network.nguyen_widrow(x.shape[1], self.width, rng)
            self.networks_.append(train(start, x[training], y[training], x[validation], y[validation]))
        return self

    def predict(self, x: Floats) -> Floats:
        return np.asarray(np.median([network(x) for network in self.networks_], axis=0))


class PaperRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """PCA of the standardised spectra, scores and target scaled to 0..1, then a 5-`width`-1 network."""

    def __init__(self, width: int = 10, count: int = 1, random_state: int = 0) -> None:
        self.width = width
        self.count = count
        self.random_state = random_state

    def fit(self, x: Any, y: Any) -> Self:
        """Fit the PCA, both scalings and the networks to these spectra alone."""
        networks = TransformedTargetRegressor(
            Networks(**self.get_params()), transformer=MinMaxScaler(), check_inverse=False
        )
        self.pipeline_ = make_pipeline(PrincipalScores(), MinMaxScaler(), networks).fit(x, y)
        return self

    def predict(self, x: Any) -> Floats:
        return np.asarray(self.pipeline_.predict(x))


class DefaultRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian process on colorimetric features and the paper's PCA scores, for a scale with these ends.

    With `uses_lux`, the rows of X are irradiances, and their illuminance is a feature too.
    """

    def __init__(self, scale: tuple[float, float] = (0, 10), uses_lux: bool = False) -> None:
        self.scale = scale
        self.uses_lux = uses_lux

    def fit(self, x: Any, y: Any, sample_weight: Any = None) -> Self:
        """Check the scores and their weights, and fit `model_` to them."""
        scores = np.asarray(y, dtype=float)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        if weights is not None and not (weights > 0).all():
            raise InputError("Each sample_weight should be above 0. Leave out the spectra that have none.")
        slack = _MOST_OVERSHOOT * (self.scale[1] - self.scale[0])
        if scores.min() < self.scale[0] - slack or scores.max() > self.scale[1] + slack:
            raise InputError(f"The scores run from {scores.min():g} to {scores.max():g}. Give scale=(low, high).")
        self.model_ = Model.fitted(_as_spectra(x), scores, self.scale, weights, uses_lux=self.uses_lux)
        return self

    def predict(self, x: Any) -> Floats:
        return self.model_.estimate(_as_spectra(x)).score


def _rf(x: Any) -> Floats:
    return colorimetry(_as_spectra(x))["rf"]


def _sampled(x: Any) -> Floats:
    return at_5_nm(_as_spectra(x))


def models(scale: tuple[float, float] = (0, 10), *, uses_lux: bool = False) -> dict[str, Any]:
    """Make a new estimator of each model that `labctl fit` compares, by its name."""
    return {
        "default": DefaultRegressor(scale, uses_lux),
        "paper": PaperRegressor(),
        "paper_median": PaperRegressor(count=10),
        "ridge": make_pipeline(FunctionTransformer(_sampled), StandardScaler(), RidgeCV(np.logspace(-2, 4, 13))),
        "rf": make_pipeline(FunctionTransformer(_rf), LinearRegression()),
        "constant": DummyRegressor(),
    }
