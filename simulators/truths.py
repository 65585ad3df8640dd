"""What simulated observers truly see in a light. The truths are invented, and fit no one.

A light has a *strength* of each attribute, such as warmth. Observers scatter about these answers:

    a light alone       the logistic of its strength, along the scale
    two lights          the logistic of the difference of their strengths, or else their similarity
    a choice            Thurstone's model, with the strengths as its scores

A light is its irradiance in W/(m2 nm), on the grid.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from labctl.light import white
from labctl.light.metrics import metrics
from labctl.light.tm30 import appearance, cone_weights
from labctl.spectrum import GRID_NM, Floats
from labctl.trials.questions import Question, Scale
from labctl.trials.seeds import seeded

from . import impressions
from .glazes import absorption_band, absorption_edge
from .words import SIMILARITY, sense_of

SIDE_BIAS = 0.1
"""Towards the right or the second, in Thurstone's z."""

# The mean CAM02-UCS difference that is rated mid-scale, and the logistic's width.
_MID_SCALE_DIFFERENCE = 2.0
_LOGISTIC_WIDTH = 0.9
_WASH_DEPTHS_AND_INKS = ((0.25, 0), (0.5, 0.3), (0.8, 0.8))
_UNNOTICED_STEP = 0.5
"""Between two lights' whites and levels, in the units of `LightCues`."""
_DARKNESS = 1e-9  # W/(m2 nm), so that every light has a colour
_LARGEST_CUE = 5
_WAVE_COUNT = 8


class LightCues(NamedTuple):
    """What observers can tell of a light. Each is 0 at 4000 K, 200 lx, Duv 0, Rf 90 and Rg 100."""

    level: float
    """1 for each fourfold illuminance."""
    warmth: float
    """1 for each 100 mired."""
    tint: float
    """1 for each 0.01 of Duv."""
    fidelity: float
    """1 for each 10 of Rf."""
    gamut: float
    """1 for each 10 of Rg."""
    red: float
    """1 for each 10% of chroma that TM-30's first hue bin gains."""


def _preference(c: LightCues) -> float:
    of_white = 0.6 * c.level - 0.3 * c.warmth**2 - 0.3 * c.level * c.warmth - 0.1 * (c.tint + 1) ** 2
    return 0.3 + of_white + 0.6 * c.red - 0.15 * c.red**2 + 0.2 * c.fidelity


def _pleasantness(c: LightCues) -> float:
    """Favour warm light when it is dim, and cool light when it is bright."""
    of_white = 0.4 * c.level - 0.3 * c.level**2 + 0.2 * c.warmth - 0.9 * c.level * c.warmth - 0.1 * c.tint**2
    return 0.5 + of_white + 0.2 * c.red + 0.2 * c.fidelity


_STRENGTHS: dict[str, Callable[[LightCues], float]] = {
    "preference": _preference,
    "pleasantness": _pleasantness,
    "naturalness": lambda c: 0.5 + 0.7 * c.fidelity + 0.3 * c.level - 0.4 * c.warmth - 0.2 * c.tint**2,
    "warmth": lambda c: 1.3 * c.warmth - 0.15 * c.tint,
    "brightness": lambda c: 1.3 * c.level - 0.25 * c.warmth + 0.1 * c.gamut,
    "vividness": lambda c: 0.7 * c.gamut + 0.4 * c.red + 0.5 * c.level,
    "clarity": lambda c: 0.8 * c.level - 0.3 * c.warmth + 0.2 * c.fidelity,
    "liveliness": lambda c: 0.6 * c.level - 0.6 * c.warmth + 0.2 * c.gamut,
    "softness": lambda c: 0.6 * c.warmth - 0.5 * c.level,
    "greenness": lambda c: 0.8 * (c.tint + 1),
    "whiteness": lambda c: 1.5 - 0.7 * (c.tint + 1) ** 2 - 0.6 * (c.warmth + 0.5) ** 2,
    SIMILARITY: lambda c: 1 + c.fidelity,  # of one light, to how colours should look
}
_SCALES_OF_SAMPLES = {
    "warmth": "cold-warm",
    "softness": "hard-soft",
    "brightness": "dark-light",
    "naturalness": "artificial-natural",
    "liveliness": "quiet-lively",
    "vividness": "quiet-lively",
}


def true_strength(question: Question, irradiance: ArrayLike) -> float:
    """Give a light's strength of what a question asks about. For a choice, that is its score in Thurstone's z."""
    attribute, sign = sense_of(question)
    cues = cues_of(irradiance)
    if attribute in _STRENGTHS:
        return sign * _STRENGTHS[attribute](cues)
    frequencies, phases, heights = _random_waves(attribute)
    return sign * float(np.cos(frequencies @ cues + phases) @ heights)


def true_strength_of_sample(question: Question, lab: ArrayLike) -> float:
    """Give a sample's strength of what a question asks about, from its CIELAB."""
    attribute, sign = sense_of(question)
    score = impressions.true_scores(_SCALES_OF_SAMPLES.get(attribute, attribute), np.reshape(lab, (1, 3)))
    return sign * float(logit(score))


def true_rating(scale: Scale, irradiance: ArrayLike) -> float:
    """Give the rating of a light alone that observers scatter about."""
    return scale.low + (scale.high - scale.low) * float(expit(true_strength(scale, irradiance)))


def true_score(test: Floats, reference: Floats) -> float:
    """Compute how alike washes of paint look under two lights, on 0-10, to an eye that is adapted to each."""
    with np.errstate(all="ignore"):
        under_test, under_reference = appearance(np.maximum([test, reference], _DARKNESS), _wash_weights())
        difference = np.linalg.norm(under_test - under_reference, axis=0).mean()
        score = 10 / (1 + np.exp((difference - _MID_SCALE_DIFFERENCE) / _LOGISTIC_WIDTH))
    return float(np.nan_to_num(score))  # no eye adapts to a strongly coloured light


def true_similarity(one: Floats, other: Floats) -> float:
    """Compute two lights' similarity on 0-10: `true_score`, lowered if their whites or levels plainly differ."""
    level, warmth, tint, *_ = np.subtract(cues_of(one), cues_of(other))
    step = np.linalg.norm([level, warmth, tint])
    return true_score(one, other) * float(np.exp(-max(step - _UNNOTICED_STEP, 0)))


def cues_of(irradiance: ArrayLike) -> LightCues:
    """Describe a light. A coloured one counts as the nearest white, with a strong tint and the worst fidelity."""
    return _cues_of(np.maximum(irradiance, _DARKNESS).tobytes())


@lru_cache(maxsize=4)
def _cues_of(irradiance: bytes) -> LightCues:
    """Do the colorimetry once for all the questions about a light."""
    spectrum = np.frombuffer(irradiance)
    light = metrics(GRID_NM, spectrum)
    cct_k, duv = white.nearest_planckian(white.uv(spectrum[None]))
    cues = [
        np.log(light.lux / 200) / np.log(4),
        (1e6 / cct_k[0] - 250) / 100,
        duv[0] / 0.01,
        (np.nan_to_num(light.rf) - 90) / 10,
        (light.rg - 100) / 10,
        light.chroma_shift[0] / 0.1,
    ]
    return LightCues(*np.clip(np.nan_to_num(cues), -_LARGEST_CUE, _LARGEST_CUE).tolist())


@cache
def _random_waves(words: str) -> tuple[Floats, Floats, Floats]:
    """Draw the frequencies, phases and heights of a smooth function of the cues, with a variance near 1."""
    rng = seeded(0, "truths", words)
    frequencies = rng.normal(0, 0.6, (_WAVE_COUNT, len(LightCues._fields)))
    phases = rng.uniform(0, 2 * np.pi, _WAVE_COUNT)
    heights = rng.normal(0, np.sqrt(2 / _WAVE_COUNT), _WAVE_COUNT)
    return frequencies, phases, heights


def washes() -> Floats:
    """Make thin washes of six invented pigments on warm paper, one reflectance a row."""
    edge = partial(absorption_edge, GRID_NM)
    band = partial(absorption_band, GRID_NM)
    absorbances = np.array(
        [
            edge(500, 12),  # yellow
            edge(555, 28),  # ochre
            edge(592, 9),  # red
            band(535, 50),  # lake
            band(640, 85),  # blue
            band(720, 110) + edge(455, 20),  # green
        ]
    )
    paper = 0.8 - 0.25 * edge(440, 35)
    return np.vstack([paper * np.exp(-absorbances * depth - ink) for depth, ink in _WASH_DEPTHS_AND_INKS])


@cache
def _wash_weights() -> Floats:
    return cone_weights(washes())
