"""What simulated raters feel about a colour or a pair of colours. The formulas are invented, and fitted to no one."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from labctl.spectrum import Floats
from labctl.study.schedule import seeded

# Standard deviations, as shares of the scale.
_OFFSET, _TASTE, _TRIAL = 0.07, 0.05, 0.13
_GAIN = 0.2
_WAVES = 12


def true_scores(scale_name: str, labs: ArrayLike) -> Floats:
    """From 0 at the scale's first word to 1 at its second, for CIELAB of shape (..., 1 or 2, 3), in either order."""
    labs = np.asarray(labs, dtype=float)
    lightness, a, b = np.moveaxis(labs, -1, 0)
    chroma, hue = np.hypot(a, b), np.arctan2(b, a)
    vivid = chroma / (chroma + 22)

    def towards(hue_deg: float) -> Floats:
        return np.asarray(vivid * np.cos(hue - np.radians(hue_deg)))

    # Within a pair: the step in lightness, how far the hues oppose, and the more vivid colour drawing the eye.
    step = np.tanh(np.abs(lightness[..., 0] - lightness[..., -1]) / 35)
    clash = np.sqrt(vivid[..., 0] * vivid[..., -1]) * (1 - np.cos(hue[..., 0] - hue[..., -1]))
    attention = (0.3 + vivid) / (0.3 + vivid).sum(axis=-1, keepdims=True)
    light = (lightness - 55) / 25
    match scale_name.casefold():
        case "cold-warm":
            alone, together = 3.6 * towards(50) - 0.15 * light - 0.55, -0.3 * step
        case "hard-soft":
            alone, together = 1.3 * np.tanh(light) - 2 * vivid**2 + 0.6 * towards(20) + 0.8, -1.1 * step - 0.5 * clash
        case "dark-light":
            alone, together = 1.5 * light + 0.9 * vivid - 0.25, -0.35 * step
        case "artificial-natural":
            earthy = 1.9 * towards(115) - 4.2 * vivid**3 - 0.35 * light**2
            alone, together = earthy + 1.1, -1.5 * clash - 0.5 * step**2
        case "quiet-lively":
            alone, together = 4.6 * vivid**1.5 + 0.45 * light + 0.5 * towards(30) - 2, 1.2 * clash + 0.7 * step
        case other:
            contrast = _waves(other, "pair", 40)[2]
            alone, together = 1.2 * _smooth(other, "colour", 40, labs), 2 * (contrast[0] * step + contrast[1] * clash)
    quirks = 0.12 * _smooth(scale_name.casefold(), "quirks", 12, labs)
    return np.asarray(expit((attention * (alone + quirks)).sum(axis=-1) + together))


@cache
def _waves(scale_name: str, label: str, reach: float) -> tuple[Floats, Floats, Floats]:
    rng = seeded(0, "impressions", scale_name, label)
    heights = rng.normal(0, np.sqrt(2 / _WAVES), _WAVES)
    return rng.normal(0, 1 / reach, (3, _WAVES)), rng.uniform(0, 2 * np.pi, _WAVES), heights


def _smooth(scale_name: str, label: str, reach: float, labs: Floats) -> Floats:
    """A random function of colour, of variance near 1, that changes over about `reach` CIELAB units."""
    frequencies, phases, heights = _waves(scale_name, label, reach)
    return np.asarray(np.cos(labs @ frequencies + phases) @ heights)


@lru_cache(maxsize=2**16)
def _seen(scale_name: str, labs: bytes) -> tuple[float, Floats]:
    """The true score and the mean colour, which every rater of a stimulus shares."""
    colours = np.frombuffer(labs).reshape(-1, 3)
    return float(true_scores(scale_name, colours)), (colours.mean(axis=0) - (55, 5, 10)) / 25


class Rater:
    """One observer, with an offset, a gain and a taste in colours of their own on each scale."""

    def __init__(self, seed: int, observer_id: str) -> None:
        self._seed, self._observer_id = seed, observer_id
        self._rng = seeded(seed, "rater", observer_id)
        self._habits: dict[str, tuple[float, float, Floats]] = {}

    def rate(self, scale_name: str, labs: ArrayLike) -> float:
        """From 0 to 1 along the scale, for the CIELAB of one colour or of two."""
        if scale_name not in self._habits:
            own = seeded(self._seed, "habits", self._observer_id, scale_name)
            self._habits[scale_name] = own.normal(0, _OFFSET), own.normal(1, _GAIN), own.normal(0, _TASTE, 3)
        offset, gain, taste = self._habits[scale_name]
        score, colour = _seen(scale_name, np.asarray(labs, dtype=float).tobytes())
        felt = 0.5 + gain * (score - 0.5) + offset + float(taste @ colour) + self._rng.normal(0, _TRIAL)
        return min(max(felt, 0.0), 1.0)
