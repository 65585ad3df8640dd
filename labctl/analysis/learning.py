"""How well the default model would learn from so many lights and so noisy scores, on truths that are made up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..light import aims, design, starts, tables, tm30, white
from ..light.lamp import Lamp
from ..light.targets import Target, Tolerance
from ..spectrum import GRID_NM, Floats
from ..study.conditions import Lights
from .model import Model
from .raters import SPAN

_NEW_LIGHTS = 200
_NOISE_LEVELS = 3
_MOST_TOLERANCES_FROM_WHITE = 10


def usual_lamp(lux: float) -> Lamp:
    """Make a lamp of fourteen coloured LEDs, for a study that has no calibration yet."""
    peaks_nm = np.array([405, 425, 450, 470, 495, 520, 545, 570, 595, 615, 635, 660, 680, 700])
    widths_nm = np.where((peaks_nm > 500) & (peaks_nm < 600), 28, 13)
    channels = np.exp(-0.5 * ((GRID_NM - peaks_nm[:, None]) / widths_nm[:, None]) ** 2)
    channels *= 20 * lux / white.lux(channels).sum()
    shares = np.array([0.25, 0.5, 1])
    return Lamp.fit([1000 * shares] * len(channels), [shares[:, None] * each for each in channels])


@dataclass(frozen=True)
class StandInLights:
    """Quick stand-ins for the lights that `labctl design` would make."""

    spectra: list[Floats]
    """By CCT, one for each whole Rf and Rg within reach, each as far as can be from those before it."""
    listed: Floats
    """The lights that the study lists one by one."""

    @classmethod
    def of(cls, lamp: Lamp, lights: Lights, rng: np.random.Generator) -> Self:
        spectra = [_spread_lights(lamp, lights, cct_k, rng) for cct_k in lights.cct_k]
        listed = np.array([each.spectrum for each in lights.listed]).reshape(-1, GRID_NM.size)
        return cls(spectra, listed)

    @property
    def most_per_cct(self) -> int:
        return min(map(len, self.spectra))

    def chosen(self, per_cct: int) -> Floats:
        """Return the lights of a study that has so many at each CCT."""
        return np.vstack([*(each[:per_cct] for each in self.spectra), self.listed])


def _spread_lights(lamp: Lamp, lights: Lights, cct_k: int, rng: np.random.Generator) -> Floats:
    """Draw mixtures of one white, keep the least tinted at each whole Rf and Rg, and put the most unlike first."""
    target = Target(cct_k=cct_k, duv=lights.duv, lux=lights.lux, observer_deg=lights.observer_deg)
    goal = target.within(Tolerance())
    _, spectra = starts.metamers(lamp, goal, lamp.limits(design.HEADROOM), rng)
    tints = np.linalg.norm(target.tints(spectra, aims.ideal(target)), axis=1)
    spectra = spectra[np.argsort(tints)]
    rf_rg, least_tinted = np.unique(goal.values(spectra, ["rf", "rg"]).round(), axis=0, return_index=True)
    low, high = np.array([lights.rf, lights.rg]).T
    is_white = np.abs(goal.misses(spectra)).max(axis=1) < _MOST_TOLERANCES_FROM_WHITE
    is_wanted = ((rf_rg >= low) & (rf_rg <= high)).all(axis=1) & is_white[least_tinted]
    rf_rg = rf_rg[is_wanted]
    spectra = spectra[least_tinted[is_wanted]]
    if len(rf_rg) < lights.per_cct:
        raise InputError(
            f"At {cct_k} K the lamp reaches only {len(rf_rg)} of the {lights.per_cct} lights within lights.rf and "
            "lights.rg. Widen those ranges or lower lights.per_cct in study.toml."
        )
    return np.asarray(spectra[_farthest_first(rf_rg)])


def _farthest_first(rf_rg: Floats) -> list[int]:
    """Order points so that each is as far as can be from those before it, starting from the highest Rf."""
    order = []
    distances = 1000 + rf_rg[:, 0]  # beyond any real distance
    for _ in rf_rg:
        farthest = int(distances.argmax())
        order.append(farthest)
        distances = np.minimum(distances, np.linalg.norm(rf_rg - rf_rg[farthest], axis=1))
    return order


def _harm_by_indices(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Judge lights by Rf and a little of Rg.

    This is so soon learnt that more lights add nothing, and only the ratings' number counts.
    """
    rendition = tm30.rendition(spectra, white.cct_duv(references)[0])
    return np.asarray(-rendition.rf - rng.uniform(0, 0.3) * rendition.rg)


def _harm_by_palette(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Judge lights by the RMS shift of eight mixed paints, with random weights on lightness and the colour axes."""
    samples = tables.evaluation_samples()
    ingredients = samples[rng.integers(len(samples), size=(2, 8))]
    weights = tm30.cone_weights(np.sqrt(np.prod(ingredients, axis=0)))
    shifts = tm30.appearance(spectra, weights) - tm30.appearance(references, weights)
    axis_weights = rng.uniform(0.5, 1.5, (3, 1))
    return np.asarray(np.sqrt(np.square(shifts * axis_weights).sum(axis=1).mean(axis=1)))


def _harm_by_favourite_hues(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Judge lights by their shifts, where some hues count for more, and a little more chroma passes for none."""
    rendition = tm30.rendition(spectra, white.cct_duv(references)[0])
    preferred_chroma_shift = rng.uniform(0, 0.04)
    hue_shift_weight = rng.uniform(0.3, 1)
    shifts = np.hypot(rendition.chroma_shift - preferred_chroma_shift, hue_shift_weight * rendition.hue_shift)
    return np.asarray(shifts @ rng.dirichlet(np.ones(tm30.HUE_BINS)))


def _harm_by_bands(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Judge lights by their lack or excess of power in four random bands, which no colorimetry describes."""
    centres_nm = rng.uniform(430, 660, 4)
    widths_nm = rng.uniform(15, 35, 4)
    bands = np.exp(-0.5 * ((GRID_NM[:, None] - centres_nm) / widths_nm) ** 2)
    seen = spectra @ bands / white.lux(spectra)[:, None]
    ideal = references @ bands / white.lux(references)[:, None]
    return np.asarray(np.linalg.norm((seen - ideal) / (seen + ideal), axis=1))


TRUTHS = (_harm_by_indices, _harm_by_palette, _harm_by_favourite_hues, _harm_by_bands)
"""Each gives the harm that lights do, beside their references."""


def _true_scores(harm: Floats, usual_harm: Floats, spread: float) -> Floats:
    """Turn harm into scores, through a logistic that is as steep as gives the usual lights an SD of `spread`."""
    mean = usual_harm.mean()
    sd = usual_harm.std()
    steepnesses = np.geomspace(0.02, 3, 50)
    spreads = (SPAN / 2 * np.tanh(np.outer(steepnesses, (usual_harm - mean) / sd))).std(axis=1)
    steepness = np.interp(spread, spreads, steepnesses)
    return np.asarray(SPAN / 2 * (1 - np.tanh(steepness * (harm - mean) / sd)))


class LearningCurve(NamedTuple):
    """How the model's error grows with its scores' noise, for one set of lights."""

    variances: Floats
    """Of a score, rising."""
    squared_errors: Floats
    """Simulated study by variance: the model's mean, on new lights and against the truth."""

    def at(self, variance: float) -> Floats:
        """Interpolate each simulated study's squared error, on logarithmic axes."""
        log_variances = np.log(self.variances)
        return np.exp([np.interp(np.log(variance), log_variances, row) for row in np.log(self.squared_errors)])


def learning_curves(
    light_sets: Sequence[Floats],
    variance_ranges: Sequence[tuple[float, float]],
    others: StandInLights,
    spread: float,
    studies: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], object],
) -> list[LearningCurve]:
    """Simulate studies of each set of lights over its range of variances, and test their models on `others`.

    Each study has a new truth, which all the sets share.
    """
    new_lights = rng.permutation(np.vstack(others.spectra))[:_NEW_LIGHTS]
    spectra = np.vstack([new_lights, *light_sets])
    set_starts = np.cumsum([len(new_lights), *map(len, light_sets)])[:-1]
    references = tm30.planckian(white.cct_duv(spectra)[0])
    variances = [np.geomspace(low, 1.001 * high, _NOISE_LEVELS) for low, high in variance_ranges]
    errors = np.zeros((len(light_sets), studies, _NOISE_LEVELS))
    for study in range(studies):
        progress(study, studies)
        harm = TRUTHS[study % len(TRUTHS)](spectra, references, rng)
        new_truth, *truths = np.split(_true_scores(harm, harm[: len(new_lights)], spread), set_starts)
        for index, (lights, truth) in enumerate(zip(light_sets, truths, strict=True)):
            noise = rng.normal(size=len(lights))
            noise = (noise - noise.mean()) / noise.std()  # its chance level would only blur the comparison
            for level, variance in enumerate(variances[index]):
                model = Model.fitted(lights, truth + noise * variance**0.5, (0, SPAN))
                squared_error = np.mean((model.estimate(new_lights).score - new_truth) ** 2)
                errors[index, study, level] = squared_error + variance / len(lights)  # with that level's variance
    return [LearningCurve(*each) for each in zip(variances, errors, strict=True)]
