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
from ..study.config import Lights
from .model import Model
from .raters import SPAN

_NEW_LIGHTS = 200
_NOISE_LEVELS = 3


def usual_lamp(lux: float) -> Lamp:
    """Fourteen coloured LEDs, for a study that has no calibration yet."""
    peaks_nm = np.array([405, 425, 450, 470, 495, 520, 545, 570, 595, 615, 635, 660, 680, 700])
    widths_nm = np.where((peaks_nm > 500) & (peaks_nm < 600), 28, 13)
    channels = np.exp(-0.5 * ((GRID_NM - peaks_nm[:, None]) / widths_nm[:, None]) ** 2)
    channels *= 20 * lux / white.lux(channels).sum()
    shares = np.array([0.25, 0.5, 1])
    return Lamp.through([1000 * shares] * len(channels), [shares[:, None] * each for each in channels])


@dataclass(frozen=True)
class Stock:
    """Quick stand-ins for the lights that `design` would make."""

    spectra: list[Floats]
    """By CCT, one for each whole Rf and Rg within reach, each as far as can be from those before it."""
    listed: Floats

    @classmethod
    def of(cls, lamp: Lamp, lights: Lights, rng: np.random.Generator) -> Self:
        spectra = [_spread_at(lamp, lights, cct_k, rng) for cct_k in lights.cct_k]
        return cls(spectra, np.array([each.spectrum for each in lights.listed]).reshape(-1, GRID_NM.size))

    @property
    def most_per_cct(self) -> int:
        return min(map(len, self.spectra))

    def chosen(self, per_cct: int) -> Floats:
        return np.vstack([*(each[:per_cct] for each in self.spectra), self.listed])


def _spread_at(lamp: Lamp, lights: Lights, cct_k: int, rng: np.random.Generator) -> Floats:
    target = Target(cct_k=cct_k, duv=lights.duv, lux=lights.lux, observer_deg=lights.observer_deg)
    goal = target.within(Tolerance())
    spectra = starts.metamers(lamp, goal, lamp.limits(design.HEADROOM), rng)[1]
    spectra = spectra[np.argsort(np.linalg.norm(target.tints(spectra, aims.ideal(target)), axis=1))]
    places, least_tinted = np.unique(goal.values(spectra, ["rf", "rg"]).round(), axis=0, return_index=True)
    (low, high), is_white = np.array([lights.rf, lights.rg]).T, np.abs(goal.misses(spectra)).max(axis=1) < 10
    is_wanted = ((places >= low) & (places <= high)).all(axis=1) & is_white[least_tinted]
    places, spectra, order = places[is_wanted], spectra[least_tinted[is_wanted]], []
    if len(places) < lights.per_cct:
        raise InputError(
            f"At {cct_k} K the lamp reaches only {len(places)} of the {lights.per_cct} lights within lights.rf and "
            "lights.rg. Widen those ranges or lower lights.per_cct in study.toml."
        )
    room = 1000 + places[:, 0]
    for _ in places:
        order.append(room.argmax())
        room = np.minimum(room, np.linalg.norm(places - places[order[-1]], axis=1))
    return np.asarray(spectra[order])


def _on_indices(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Rf and a little of Rg. It is so soon learnt that more lights add nothing, and only the ratings' number counts."""
    rendition = tm30.rendition(spectra, white.cct_duv(references)[0])
    return np.asarray(-rendition.rf - rng.uniform(0, 0.3) * rendition.rg)


def _on_a_palette(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """The RMS shift of eight mixed paints, with chance weights on lightness and on the two axes of colour."""
    samples = tables.evaluation_samples()
    weights = tm30.cone_weights(np.sqrt(np.prod(samples[rng.integers(len(samples), size=(2, 8))], axis=0)))
    shifts = tm30.appearance(spectra, weights) - tm30.appearance(references, weights)
    return np.asarray(np.sqrt(np.square(shifts * rng.uniform(0.5, 1.5, (3, 1))).sum(axis=1).mean(axis=1)))


def _on_favourite_hues(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """Some hues count for more than others, and a little more chroma passes for none."""
    rendition = tm30.rendition(spectra, white.cct_duv(references)[0])
    shifts = np.hypot(rendition.chroma_shift - rng.uniform(0, 0.04), rng.uniform(0.3, 1) * rendition.hue_shift)
    return np.asarray(shifts @ rng.dirichlet(np.ones(tm30.HUE_BINS)))


def _on_bands(spectra: Floats, references: Floats, rng: np.random.Generator) -> Floats:
    """The want or excess of light in four chance bands, which no colorimetry describes."""
    bands = np.exp(-0.5 * ((GRID_NM[:, None] - rng.uniform(430, 660, 4)) / rng.uniform(15, 35, 4)) ** 2)
    seen, ideal = (each @ bands / white.lux(each)[:, None] for each in (spectra, references))
    return np.asarray(np.linalg.norm((seen - ideal) / (seen + ideal), axis=1))


TRUTHS = (_on_indices, _on_a_palette, _on_favourite_hues, _on_bands)
"""Each gives the harm that lights do, beside their references."""


def _true_scores(harm: Floats, usual: Floats, spread: float) -> Floats:
    """Through a logistic, as steep as gives the `usual` lights that spread."""
    steepnesses = np.geomspace(0.02, 3, 50)
    spreads = (SPAN / 2 * np.tanh(np.outer(steepnesses, (usual - usual.mean()) / usual.std()))).std(axis=1)
    return np.asarray(
        SPAN / 2 * (1 - np.tanh(np.interp(spread, spreads, steepnesses) * (harm - usual.mean()) / usual.std()))
    )


class LearningCurve(NamedTuple):
    """For one set of lights."""

    variances: Floats
    """Of a score, rising."""
    squared_errors: Floats
    """Simulated study by variance: the model's mean, on new lights and against the truth."""

    def at(self, variance: float) -> Floats:
        logs = np.log(self.variances)
        return np.exp([np.interp(np.log(variance), logs, row) for row in np.log(self.squared_errors)])


def curves(
    sets: Sequence[Floats],
    variances: Sequence[tuple[float, float]],
    others: Stock,
    spread: float,
    studies: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], object],
) -> list[LearningCurve]:
    """For each set of lights, over its range of `variances`. Each study has a new truth, which all the sets share."""
    new = rng.permutation(np.vstack(others.spectra))[:_NEW_LIGHTS]
    spectra, ends = np.vstack([new, *sets]), np.cumsum([len(new), *map(len, sets)])[:-1]
    references = tm30.planckian(white.cct_duv(spectra)[0])
    levels = [np.geomspace(low, 1.001 * high, _NOISE_LEVELS) for low, high in variances]
    errors = np.zeros((len(sets), studies, _NOISE_LEVELS))
    for study in range(studies):
        progress(study, studies)
        harm = TRUTHS[study % len(TRUTHS)](spectra, references, rng)
        wanted, *truths = np.split(_true_scores(harm, harm[: len(new)], spread), ends)
        for at, (lights, truth) in enumerate(zip(sets, truths, strict=True)):
            noise = rng.normal(size=len(lights))
            noise = (noise - noise.mean()) / noise.std()  # its chance level would only blur the comparison
            for level, variance in enumerate(levels[at]):
                model = Model.fitted(lights, truth + noise * variance**0.5, (0, SPAN))
                errors[at, study, level] = np.mean((model.estimate(new).score - wanted) ** 2) + variance / len(lights)
    return [LearningCurve(*each) for each in zip(levels, errors, strict=True)]
