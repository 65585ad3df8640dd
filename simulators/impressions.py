"""What simulated raters feel about a colour or a pair of colours. The impressions are invented, and fit no one."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from labctl.light.visual_differences import DifferenceSteps, end_of_no_difference
from labctl.spectrum import Floats
from labctl.trials.questions import Scale
from labctl.trials.seeds import seeded

# As shares of the scale.
_OFFSET_SD = 0.07
_TASTE_SD = 0.05
_TRIAL_SD = 0.13
_GAIN_SD = 0.2

# Of a visual difference: as shares of it, and then in its own units.
_DIFFERENCE_GAIN_SD = 0.15
_DIFFERENCE_TRIAL_SD = 0.25
_DIFFERENCE_FLOOR_SD = 0.2
_UNMARKED_RANGE = (0, 50)
"""The differences at the ends of a scale that only its labels show to be of differences."""

_WAVE_COUNT = 12
_TYPICAL_LAB = (55, 5, 10)


def true_scores(scale_name: str, labs: ArrayLike) -> Floats:
    """Score stimuli from 0 at the scale's first word to 1 at its second.

    `labs` is CIELAB of shape (..., 1 or 2, 3). The order of a pair makes no difference.
    """
    scale_name = scale_name.casefold()
    labs = np.asarray(labs, dtype=float)
    lightness, a, b = np.moveaxis(labs, -1, 0)
    chroma = np.hypot(a, b)
    hue = np.arctan2(b, a)
    vivid = chroma / (chroma + 22)
    light = (lightness - 55) / 25

    def towards(hue_deg: float) -> Floats:
        return np.asarray(vivid * np.cos(hue - np.radians(hue_deg)))

    # Within a pair: the step in lightness, how far the hues oppose, and the more vivid colour drawing the eye.
    step = np.tanh(np.abs(lightness[..., 0] - lightness[..., -1]) / 35)
    clash = np.sqrt(vivid[..., 0] * vivid[..., -1]) * (1 - np.cos(hue[..., 0] - hue[..., -1]))
    attention = (0.3 + vivid) / (0.3 + vivid).sum(axis=-1, keepdims=True)

    # In logits: what each colour gives alone, and what a pair adds together.
    match scale_name:
        case "cold-warm":
            alone = 3.6 * towards(50) - 0.15 * light - 0.55
            together = -0.3 * step
        case "hard-soft":
            alone = 1.3 * np.tanh(light) - 2 * vivid**2 + 0.6 * towards(20) + 0.8
            together = -1.1 * step - 0.5 * clash
        case "dark-light":
            alone = 1.5 * light + 0.9 * vivid - 0.25
            together = -0.35 * step
        case "artificial-natural":
            alone = 1.9 * towards(115) - 4.2 * vivid**3 - 0.35 * light**2 + 1.1
            together = -1.5 * clash - 0.5 * step**2
        case "quiet-lively":
            alone = 4.6 * vivid**1.5 + 0.45 * light + 0.5 * towards(30) - 2
            together = 1.2 * clash + 0.7 * step
        case _:
            alone = 1.2 * _random_function(scale_name, "colour", 40, labs)
            weights = _random_waves(scale_name, "pair", 40).heights
            together = 2 * (weights[0] * step + weights[1] * clash)
    fine_structure = 0.12 * _random_function(scale_name, "quirks", 12, labs)
    return np.asarray(expit((attention * (alone + fine_structure)).sum(axis=-1) + together))


def true_difference(labs: ArrayLike) -> Floats:
    """Compute the visual difference of pairs, of shape (..., 2, 3).

    It is that of DIN99 (DIN 6176), so that the truth is neither of the formulas that the analysis judges.
    """
    lightness, a, b = np.moveaxis(np.asarray(labs, dtype=float), -1, 0)
    turned = (a + 1j * b) * np.exp(-1j * np.radians(16))
    squeezed = turned.real + 0.7j * turned.imag
    chromatic = np.log1p(0.045 * np.abs(squeezed)) / 0.045 * np.exp(1j * np.angle(squeezed))
    achromatic = 105.509 * np.log1p(0.0158 * lightness)
    return np.asarray(
        np.hypot(achromatic[..., 0] - achromatic[..., -1], np.abs(chromatic[..., 0] - chromatic[..., -1]))
    )


class _Waves(NamedTuple):
    """Plane waves in CIELAB."""

    frequencies: Floats
    phases: Floats
    heights: Floats


@cache
def _random_waves(scale_name: str, label: str, length_scale: float) -> _Waves:
    rng = seeded(0, "impressions", scale_name, label)
    heights = rng.normal(0, np.sqrt(2 / _WAVE_COUNT), _WAVE_COUNT)
    frequencies = rng.normal(0, 1 / length_scale, (3, _WAVE_COUNT))
    phases = rng.uniform(0, 2 * np.pi, _WAVE_COUNT)
    return _Waves(frequencies, phases, heights)


def _random_function(scale_name: str, label: str, length_scale: float, labs: Floats) -> Floats:
    """Evaluate a random function of colour, of variance near 1, that changes over about `length_scale` CIELAB units."""
    waves = _random_waves(scale_name, label, length_scale)
    return np.asarray(np.cos(labs @ waves.frequencies + waves.phases) @ waves.heights)


@lru_cache(maxsize=2**16)
def _score_and_colour(scale_name: str, labs: bytes) -> tuple[float, Floats]:
    """Compute the true score and the standardised mean colour, which every rater of a stimulus shares."""
    colours = np.frombuffer(labs).reshape(-1, 3)
    mean_colour = (colours.mean(axis=0) - _TYPICAL_LAB) / 25
    return float(true_scores(scale_name, colours)), mean_colour


def _difference_steps(scale: Scale) -> DifferenceSteps | None:
    """Give the visual differences along a scale, if it is marked or labelled as one of differences."""
    if scale.visual_difference:
        return DifferenceSteps.of(scale.visual_difference, scale.low, scale.high)
    end = end_of_no_difference(scale.low_label, scale.high_label)
    if end is None:
        return None
    return DifferenceSteps.of(sorted(_UNMARKED_RANGE, reverse=end == "high"), scale.low, scale.high)


class ColourRater:
    """One observer, with an offset, a gain and a taste in colours of their own on each scale."""

    def __init__(self, seed: int, observer_id: str) -> None:
        self._seed = seed
        self._observer_id = observer_id
        self._rng = seeded(seed, "rater", observer_id)
        self._habits: dict[str, tuple[float, float, Floats]] = {}

    def rate_on(self, scale: Scale, labs: ArrayLike) -> float:
        """Answer what a scale asks of one colour or of two, from 0 to 1 along it: a difference, or an impression."""
        steps = _difference_steps(scale)
        if steps is None or np.shape(labs) != (2, 3):
            return self.rate(scale.name, labs)
        rating = steps.rating_at(self._see_difference(labs))
        return (rating - scale.low) / (scale.high - scale.low)

    def rate(self, scale_name: str, labs: ArrayLike) -> float:
        """Give an impression of the CIELAB of one colour or of two, from 0 to 1 along the scale."""
        if scale_name not in self._habits:
            self._habits[scale_name] = self._draw_habits(scale_name)
        offset, gain, taste = self._habits[scale_name]
        score, colour = _score_and_colour(scale_name, np.asarray(labs, dtype=float).tobytes())
        rating = 0.5 + gain * (score - 0.5) + offset + float(taste @ colour) + self._rng.normal(0, _TRIAL_SD)
        return min(max(rating, 0.0), 1.0)

    def _see_difference(self, labs: ArrayLike) -> float:
        """Give the visual difference that this observer sees in a pair, this time."""
        gain = seeded(self._seed, "difference", self._observer_id).normal(1, _DIFFERENCE_GAIN_SD)
        seen = gain * true_difference(labs) * self._rng.normal(1, _DIFFERENCE_TRIAL_SD)
        return max(float(seen) + self._rng.normal(0, _DIFFERENCE_FLOOR_SD), 0.0)

    def _draw_habits(self, scale_name: str) -> tuple[float, float, Floats]:
        rng = seeded(self._seed, "habits", self._observer_id, scale_name)
        offset = rng.normal(0, _OFFSET_SD)
        gain = rng.normal(1, _GAIN_SD)
        taste = rng.normal(0, _TASTE_SD, 3)
        return offset, gain, taste
