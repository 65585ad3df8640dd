"""Judging models on spectra that they have not seen."""

from typing import Any

import numpy as np
from pydantic import BaseModel
from sklearn.model_selection import KFold, cross_val_predict

from ..spectrum import Floats

FOLDS = 5
REPEATS = 5
LEVELS = 3
FEWEST_SPECTRA = 12


class HeldOut(BaseModel):
    rmse: float
    r: float | None
    level_accuracy: float
    """The share put in the right third of the scale."""
    predicted: list[float]
    """For each spectrum, the mean of its held-out predictions."""


def validate(model: Any, spectra: Floats, scores: Floats, low: float, high: float) -> HeldOut:
    """Every model meets the same folds. PCA and scaling are part of the model, so they too stay inside each."""
    folds = [KFold(FOLDS, shuffle=True, random_state=repeat) for repeat in range(REPEATS)]
    predicted = np.array([cross_val_predict(model, spectra, scores, cv=each) for each in folds])
    edges = np.linspace(low, high, LEVELS + 1)[1:-1]
    varies = min(np.ptp(scores), np.ptp(predicted, axis=1).min()) > 1e-6
    return HeldOut(
        rmse=float(np.sqrt(np.mean(np.square(predicted - scores)))),
        r=float(np.corrcoef(scores, predicted)[0, 1:].mean()) if varies else None,
        level_accuracy=float(np.mean(np.digitize(predicted, edges) == np.digitize(scores, edges))),
        predicted=predicted.mean(axis=0).tolist(),
    )
