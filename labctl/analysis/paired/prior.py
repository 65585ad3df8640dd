"""A Gaussian prior under which conditions that are alike in colorimetry have like scores.

A share of its variance is noise, which is each condition's own. That share, the distance over which scores are
alike, and the scores' spread are those that make the choices most probable. So the prior fades to plain shrinkage if
the choices do not bear it out.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...errors import InputError
from ...light.metrics import metrics
from ...spectrum import GRID_NM, Floats
from .likelihood import ChoiceLikelihood

MOST_CONDITIONS_WITH_PRIOR = 300
_NOISE_SHARES = (0.02, 0.06, 0.15, 0.35, 0.65)
_LENGTHS = (0.5, 1.0, 2.0)
"""In the RMS distance of the conditions from their centre."""
_SPREADS = np.geomspace(0.05, 10, 36)
_USUAL_NOISE_SHARE = 0.35
_ROUNDS = 2


def light_features(spectra: Floats) -> Floats:
    """Describe lights, from their irradiances on the grid, by their white, their level and their colour rendition."""
    measured = metrics(GRID_NM, spectra)
    # Each is paired with the least SD that is more than the error of tuning.
    if np.isfinite(measured.cct_k).all():
        columns = [(1e6 / measured.cct_k, 10), (measured.duv, 0.002)]
    else:
        columns = [(measured.u_prime, 0.002), (measured.v_prime, 0.002)]
    columns.append((np.log1p(np.maximum(measured.lux, 0)), 0.1))
    columns += [(measured.chroma_shift[:, 0], 0.02), (measured.rf, 2), (measured.rg, 2)]
    return np.column_stack([_standardised(values, least_sd) for values, least_sd in columns])


def sample_features(lab: Floats) -> Floats:
    """Describe samples, from a row of CIELAB for each, by that and their chroma."""
    columns = [*lab.T, np.hypot(lab[:, 1], lab[:, 2])]
    return np.column_stack([_standardised(values, least_sd=2) for values in columns])


def _standardised(values: Floats, least_sd: float) -> Floats:
    """Centre and scale a feature. A condition that lacks it gets the mean."""
    known = values[np.isfinite(values)]
    if not known.size:
        return np.zeros(len(values))
    return np.where(np.isfinite(values), values - known.mean(), 0) / max(float(known.std()), least_sd)


class ScorePrior(NamedTuple):
    covariance: Floats
    noise_share: float


def fit_prior(likelihood: ChoiceLikelihood, features: Floats) -> ScorePrior:
    """Choose the prior with the most evidence, by Laplace's approximation. `features` has a row for each condition."""
    if len(features) > MOST_CONDITIONS_WITH_PRIOR:
        raise InputError(
            f"{len(features):,} conditions are over the limit of {MOST_CONDITIONS_WITH_PRIOR} for a prior over their "
            "colorimetry. Use fewer."
        )
    shapes = _shapes(features)
    prior = ScorePrior(np.eye(len(features)), 1.0)
    for _ in range(_ROUNDS):
        information, pull = likelihood.with_prior(prior.covariance).gaussian_summary()
        scaled = [_best_spread(shape, information, pull) for shape in shapes]
        _, prior = max(scaled, key=lambda each: each[0])
    return prior


def _shapes(features: Floats) -> list[ScorePrior]:
    """List the priors to choose from, each with a variance of about 1. The smooth part is a trend plus a bend."""
    noise = np.eye(len(features))
    centred = features - features.mean(axis=0)
    radius = np.sqrt(np.square(centred).sum(axis=1).mean())
    shapes = [ScorePrior(noise, 1.0)]
    if np.isclose(radius, 0):
        return shapes
    points = centred / radius
    for length, share in product(_LENGTHS, _NOISE_SHARES):
        bend = np.exp(-cdist(points, points, "sqeuclidean") / (2 * length**2))
        smooth = (points @ points.T + bend / (1 - bend.mean())) / 2
        shapes.append(ScorePrior((1 - share) * smooth + share * noise, share))
    return shapes


def _best_spread(shape: ScorePrior, information: Floats, pull: Floats) -> tuple[float, ScorePrior]:
    """Scale a prior to suit the choices, and return its log evidence with it."""
    root = np.linalg.cholesky(shape.covariance)
    strengths, axes = np.linalg.eigh(root.T @ information @ root)
    variances = np.square(_SPREADS)[:, None]
    gains = 1 + variances * strengths
    evidence = (variances * np.square(pull @ root @ axes) / gains - np.log(gains)).sum(axis=1) / 2
    # While the choices are few, this weak preference decides.
    evidence -= np.square(np.log(_SPREADS)) / 2 + np.square(np.log(shape.noise_share / _USUAL_NOISE_SHARE)) / 8
    best = evidence.argmax()
    return float(evidence[best]), shape._replace(covariance=shape.covariance * variances[best])
