"""The network as the paper prints it, in its Eq. 8. The paper does not print what would lead from a spectrum to it."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from ..errors import InputError
from ..light import white
from ..settings import Settings
from ..spectrum import Floats
from .features import COMPONENTS, SAMPLED_NM

Bias = Literal["subtract", "add"]
Inputs = Literal["0..1", "-1..1"]
# A row for each hidden unit: its five weights, its bias, and its weight in the output.
_UNITS = np.array(
    [
        [-1.919, 0.862, 0.581, 0.546, -2.663, 2.011, -0.887],
        [-1.292, 1.460, 3.164, 0.617, -1.705, 2.778, -1.248],
        [-1.653, 0.974, 0.432, -0.718, 0.658, 1.594, 1.255],
        [-0.544, 0.609, -1.364, -1.325, 0.020, 1.000, -0.588],
        [2.229, 4.043, -3.787, -3.756, -3.535, 2.028, 0.716],
        [-0.616, 0.882, 2.126, -0.404, -4.727, -0.518, -2.147],
        [0.484, -1.092, -1.144, -2.124, 2.359, -0.513, -1.896],
        [-1.309, 0.084, 1.874, -1.802, -1.318, -0.610, 1.845],
        [-1.082, 0.673, 0.465, 1.550, 0.213, -1.575, -0.107],
        [0.536, -1.383, -1.119, -0.721, -1.077, 2.087, 0.372],
    ]
)
_HIDDEN_WEIGHTS = _UNITS[:, :COMPONENTS]
_HIDDEN_BIASES = _UNITS[:, -2]
_OUTPUT_WEIGHTS = _UNITS[:, -1]
_OUTPUT_BIAS = 0.174
Five = Annotated[list[float], Field(min_length=COMPONENTS, max_length=COMPONENTS)]
ByWavelength = Annotated[list[float], Field(min_length=SAMPLED_NM.size, max_length=SAMPLED_NM.size)]


def output(scores: Any, bias: Bias = "subtract", inputs: Inputs = "0..1") -> Floats:
    """Compute the rating on 0..1, v . tanh(W x - b) - c, from five scores scaled to 0..1, or from rows of them.

    The defaults are as printed.
    """
    x = np.asarray(scores, dtype=float)
    if x.shape[-1:] != (COMPONENTS,) or not np.isfinite(x).all():
        raise InputError(f"The published network takes {COMPONENTS} scores, each scaled to 0..1.")
    if bias not in ("subtract", "add") or inputs not in ("0..1", "-1..1"):
        raise InputError('The bias is "subtract" or "add", and the inputs are "0..1" or "-1..1".')
    sign = -1 if bias == "subtract" else 1
    if inputs == "-1..1":
        x = 2 * x - 1
    y = np.tanh(x @ _HIDDEN_WEIGHTS.T + sign * _HIDDEN_BIASES) @ _OUTPUT_WEIGHTS + sign * _OUTPUT_BIAS
    if inputs == "-1..1":
        y = (y + 1) / 2
    return np.asarray(y)


class Constants(Settings):
    """What the paper leaves out. None has a default, since a guess would give a wrong score."""

    normalise: Literal["peak", "50 lx"]
    loadings: list[Five] = Field(min_length=SAMPLED_NM.size, max_length=SAMPLED_NM.size)
    score_min: Five
    score_max: Five
    rating_min: float
    rating_max: float
    mean: ByWavelength | None = None
    sd: ByWavelength | None = None
    """With `mean`, if the wavelengths were standardised. Eq. 1 has neither."""

    @model_validator(mode="after")
    def _check_ranges(self) -> "Constants":
        if min(np.subtract([*self.score_max, self.rating_max], [*self.score_min, self.rating_min])) <= 0:
            raise ValueError("each maximum should be above its minimum.")
        if (self.mean is None) != (self.sd is None):
            raise ValueError("give mean and sd together, or neither.")
        if self.sd and min(self.sd) <= 0:
            raise ValueError("each sd should be above 0.")
        return self

    def scores(self, spectra: Floats) -> Floats:
        """Turn spectra on the grid into the network's five inputs, scaled to 0..1."""
        sampled = spectra[:, ::5]
        levels = sampled.max(axis=1) if self.normalise == "peak" else white.lux(spectra) / 50
        sampled = sampled / levels[:, None]
        if self.mean and self.sd:
            sampled = (sampled - self.mean) / self.sd
        raw = sampled @ np.array(self.loadings)
        return np.asarray((raw - self.score_min) / np.subtract(self.score_max, self.score_min))

    def rating(self, outputs: Floats) -> Floats:
        """Turn the network's outputs into ratings on the paper's scale."""
        return self.rating_min + outputs * (self.rating_max - self.rating_min)
