"""The default model, with every constant that it needs: it scores spectra, and is saved as JSON."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from ..errors import InputError
from ..light import tm30, white
from ..settings import Stored
from ..spectrum import Array, Floats, are_readings
from ..trials.questions import ONE_SCALE
from ..trials.trial import EACH_OTHER, PLANCKIAN
from ..version import __version__
from .features import Components, colorimetry
from .gaussian_process import GaussianProcess
from .saving import Saved

LEVELS = ("low", "medium", "high")
Best = Literal["low", "high"]
Z_95 = 1.96
LIMIT_MB = 100
MOST_SPECTRA = 3000
_OVERHANG = 0.03  # of the scale, at each end, so that a score at an end has a logit
ONE_ILLUMINANCE = 1.25
"""Lights count as being of one illuminance while the brightest is within this factor of the dimmest."""
_GROUPS = ("rf", "rg", "mired", "duv", "chroma_shifts", "components", "log_lux", "differences")
"""The groups of features. The last counts only linearly, as in any index of fidelity."""
# A feature that a study held still varies by its noise alone, and must not be stretched to count like the others.
_LEAST_SDS = {
    "rf": 2,
    "rg": 2,
    "mired": 10,
    "duv": 0.003,
    "chroma_shifts": 0.005,
    "components": 0.5,
    "log_lux": 0.1,
    "differences": 0.2,
}
_LEAST_SD_OF_PEAK = 0.05
MARGINS = {"cct_k": 100, "duv": 0.003, "rf": 2, "rg": 2, "tint_uv": 0.002, "misfit": 0.05}
"""How far beyond its lights' traits a model is taken to reach."""
_NEVER_TOO_LOW = ("tint_uv", "misfit")
_BEYOND = {
    "cct_k": "its CCT is {:.0f} K, against {:.0f}-{:.0f}",
    "duv": "its Duv is {:z.4f}, against {:z.4f} to {:z.4f}",
    "rf": "its Rf is {:.0f}, against {:.0f}-{:.0f}",
    "rg": "its Rg is {:.0f}, against {:.0f}-{:.0f}",
    "tint_uv": "its tint in a large field is {0:.4f}, against at most {2:.4f}",
    "misfit": "its spectrum is of another kind ({0:.0%} is left by the components, against at most {2:.0%})",
}
"""How each trait is said to be out of range, from its value and the rated lights' lowest and highest."""
_AGAINST = {
    PLANCKIAN: "Each is against a reference of the lamp's own CCT, so compare lamps only within a group.",
    None: "The table did not say what the lights were judged against, so lamps are ranked only within a group of CCT.",
    "": "Each light was judged alone.",
    EACH_OTHER: "The lights were judged against each other.",
}
_AGAINST_A_LIGHT = "Each light was judged against {}."


class Estimate(NamedTuple):
    """What a model predicts for each of some spectra."""

    score: Floats
    low: Floats
    high: Floats
    """With `low`, the 95% interval for the mean rating that the study's own panel would give."""
    predictive_sd: Floats
    """The process's own, on its standardised scale."""


class Meaning(Stored):
    """What a model's scores are. The defaults are those of a model that was saved without it."""

    name: str = ONE_SCALE
    question: str = ""
    labels: tuple[str, str] | None = None
    """Of the scale's low end and high end."""
    is_sided: bool = False
    """Whether those stand for sides. A score is then that of a light on the left, or first."""
    choice_model: str = ""
    """For scores from choices: thurstone or bradley-terry. They have no ends, and the model's `scale` is only room."""
    against: str | None = PLANCKIAN
    """That, "each_other", a condition's name, or "" for a light alone. It is None if a table did not say."""

    @property
    def compares_whites(self) -> bool:
        """Whether lights of different CCTs are known to be on one scale."""
        return self.against not in (PLANCKIAN, None)


class Model(Saved):
    """A Gaussian process from a spectrum's standardised features to the standardised logit of its score."""

    format: Literal["labctl-model"] = "labctl-model"
    format_version: Literal[1, 2] = 2
    labctl_version: str = __version__
    simulated: bool = False
    meaning: Meaning = Meaning()
    lux: float | None = None
    """At which its lights were rated, if that is known. Of several illuminances, the median."""
    lux_range: tuple[float, float] | None = None
    """For lights at several illuminances. It then takes each spectrum as irradiance, in W/(m2 nm)."""
    scale: tuple[float, float]
    level_edges: tuple[float, float]
    best: Best = "high"
    """The end of the scale that a lamp should be near."""
    interval_sds: float = Z_95
    """The intervals' half-width, as held-out errors showed that it must be."""
    rmse: float | None = None
    ranges: dict[str, tuple[float, float]]
    """Of its lights' traits."""
    components: Components
    feature_means: Array
    feature_sds: Array
    logit_mean: float
    logit_sd: float
    usual_slope: float
    """The median slope of the logistic at its lights' scores."""
    most_doubt: float
    """The largest predictive SD that it would have at any of its own lights, had it not seen that one."""
    process: GaussianProcess

    @classmethod
    def fitted(
        cls,
        spectra: Floats,
        scores: Floats,
        scale: tuple[float, float],
        weights: Floats | None = None,
        *,
        uses_lux: bool = False,
    ) -> Self:
        """Fit a model. `weights` are in proportion to the ratings behind each score.

        A score is taken as a share p of the scale, and the process learns log(p / (1 - p)). An error in p is an error
        in that logit divided by the logistic's slope, p (1 - p), so scores near an end count as noisier.
        """
        components = Components.of(spectra, _LEAST_SD_OF_PEAK)
        groups = _feature_groups(spectra, components, uses_lux)
        means = [group.mean(axis=0) for group in groups.values()]
        sds = [np.maximum(group.std(axis=0), _LEAST_SDS[name]) for name, group in groups.items()]
        sds[-1] = np.full_like(sds[-1], np.sqrt(np.mean(sds[-1] ** 2)))  # differences share a unit
        standardised = [(group - mean) / sd for group, mean, sd in zip(groups.values(), means, sds, strict=True)]

        shares = (np.clip((scores - scale[0]) / (scale[1] - scale[0]), 0, 1) + _OVERHANG) / (1 + 2 * _OVERHANG)
        logits = np.log(shares / (1 - shares))
        logit_sd = max(float(logits.std()), 1e-6)
        slopes = shares * (1 - shares)
        noises = (np.median(slopes) / slopes) ** 2
        if weights is not None:
            # Half of a usual score's error is taken to be the observers', which more ratings shrink.
            noises = noises * ((1 + np.median(weights) / weights) / 2)

        process = GaussianProcess.fitted(standardised, len(groups) - 1, (logits - logits.mean()) / logit_sd, noises)
        lux = white.lux(spectra)
        return cls(
            scale=scale,
            level_edges=thirds(scale),
            lux_range=(lux.min(), lux.max()) if uses_lux else None,
            ranges={name: (each.min(), each.max()) for name, each in traits(spectra, components).items()},
            components=components,
            feature_means=np.concatenate(means),
            feature_sds=np.concatenate(sds),
            logit_mean=logits.mean(),
            logit_sd=logit_sd,
            usual_slope=np.median(slopes),
            most_doubt=process.held_out_variances().max() ** 0.5,
            process=process,
        )

    def estimate(self, spectra: Floats, bins_at_k: float | None = None) -> Estimate:
        """Score white lights on the grid, one a row.

        Each side of an interval adds, in quadrature, the process's own uncertainty and the noise of a usual score.
        """
        groups = _feature_groups(spectra, self.components, bool(self.lux_range), bins_at_k)
        features = np.hstack(list(groups.values()))
        mean, variance = self.process.predict((features - self.feature_means) / self.feature_sds)
        sd = variance**0.5
        score = self._to_scale(mean)
        below = score - self._to_scale(mean - self.interval_sds * sd)
        above = self._to_scale(mean + self.interval_sds * sd) - score
        span = (self.scale[1] - self.scale[0]) * (1 + 2 * _OVERHANG)
        noise = self.interval_sds * self.process.noise**0.5 * self.logit_sd * self.usual_slope * span
        low = score - np.hypot(below, noise)
        high = score + np.hypot(above, noise)
        score, low, high = np.clip([score, low, high], *self.scale)
        return Estimate(score, low, high, sd)

    def _to_scale(self, standardised_logits: Floats) -> Floats:
        """Turn the process's output into scores. The logistic is written with tanh, which cannot overflow."""
        shares = (1 + np.tanh((standardised_logits * self.logit_sd + self.logit_mean) / 2)) / 2
        return np.asarray(self.scale[0] + (shares * (1 + 2 * _OVERHANG) - _OVERHANG) * (self.scale[1] - self.scale[0]))

    def check_knows(self, lux: float) -> None:
        """Refuse to work at an illuminance more than 10% beyond those that it has seen."""
        if self.lux_range:
            lowest, highest = self.lux_range
            known = f"{lowest:.4g}-{highest:.4g}"
        elif self.lux:
            lowest = highest = self.lux
            known = f"{self.lux:g}"
        else:
            return
        if not 0.9 * lowest <= lux <= 1.1 * highest:
            raise InputError(f"The model knows only {known} lx. Leave out --lux, or rate lights at {lux:g} lx.")

    def merit(self, scores: Floats) -> Floats:
        """Rescale scores to run from 0 at the scale's worse end to 1 at its better."""
        shares = (scores - self.scale[0]) / (self.scale[1] - self.scale[0])
        return shares if self.best == "high" else 1 - shares

    def description(self) -> str:
        """Say what the scores are, and what the lights were judged against."""
        return (
            f"{self._scores_text()} {_AGAINST.get(self.meaning.against, _AGAINST_A_LIGHT).format(self.meaning.against)}"
        )

    def _scores_text(self) -> str:
        """Say which question the scores answer, and how they run."""
        meaning = self.meaning
        asked = f' on "{meaning.question}"' if meaning.question else ""
        if meaning.choice_model:
            unit = "Thurstone's z" if meaning.choice_model == "thurstone" else "logits"
            return (
                f"Scores are from choices{asked}, as {unit}. 0 is the compared lights' mean, and {self.best} is good."
            )
        low, high = (f"{end:g}" for end in self.scale)
        if meaning.labels:
            low += f" ({meaning.labels[0]})"
            high += f" ({meaning.labels[1]})"
        about = asked or ("" if meaning.name == ONE_SCALE else f" on {meaning.name}")
        if meaning.is_sided:
            about += ", with the lamp on the left or first"
        return f"Scores are mean ratings{about}. They run from {low} to {high}, where {self.best} is good."

    def levels(self, scores: Floats) -> list[str]:
        """Class each score as low, medium or high."""
        return [LEVELS[level] for level in np.digitize(scores, self.level_edges)]

    def outside(self, spectra: Floats) -> list[list[str]]:
        """List, for each spectrum, the ways in which it lies beyond the lights that were rated."""
        reasons: list[list[str]] = [[] for _ in spectra]
        for name, values in traits(spectra, self.components).items():
            low, high = self.ranges[name]
            is_beyond = values > high + MARGINS[name]
            if name not in _NEVER_TOO_LOW:
                is_beyond |= values < low - MARGINS[name]
            for row in np.flatnonzero(is_beyond):
                reasons[row].append(_BEYOND[name].format(values[row], low, high))
        if self.lux_range:
            low, high = self.lux_range
            lux = white.lux(spectra)
            for row in np.flatnonzero((lux < low / ONE_ILLUMINANCE) | (lux > high * ONE_ILLUMINANCE)):
                reasons[row].append(f"its illuminance is {lux[row]:.4g} lx, against {low:.4g}-{high:.4g}")
        for row in np.flatnonzero(self.estimate(spectra).predictive_sd > self.most_doubt):
            if not reasons[row]:
                reasons[row].append("its spectrum and colour shifts are unlike any of theirs")
        return reasons

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a saved model. Refuse one that is damaged, or that fails to judge a trial spectrum."""
        with suppress(ValidationError, ValueError, TypeError, LookupError, ArithmeticError):
            model = cls._parse(path, LIMIT_MB)
            trial_spectrum = tm30.planckian(np.array([3000.0]))
            with np.errstate(all="raise", under="ignore"):
                if model._is_consistent() and _has_usable_numbers(model):
                    model.outside(trial_spectrum)
                    return model
        raise InputError(f"{path.name} is not a whole labctl model. Save one with `labctl fit --save MODEL.json`.")

    def _is_consistent(self) -> bool:
        sizes_agree = len(self.feature_means) == len(self.feature_sds) == len(self.process.x.T)
        return sizes_agree and len(self.process.x) <= MOST_SPECTRA and self.scale[0] < self.scale[1]


def _has_usable_numbers(value: object) -> bool:
    if isinstance(value, Meaning):  # it holds only words
        return True
    if isinstance(value, Stored | dict):
        return all(map(_has_usable_numbers, dict(value).values()))
    if isinstance(value, float | tuple | np.ndarray):
        return are_readings(np.asarray(value))
    return True


def thirds(scale: tuple[float, float]) -> tuple[float, float]:
    """Return the two edges that cut a scale into equal thirds."""
    return (2 * scale[0] + scale[1]) / 3, (scale[0] + 2 * scale[1]) / 3


def _feature_groups(
    spectra: Floats, components: Components, uses_lux: bool, bins_at_k: float | None = None
) -> dict[str, Floats]:
    groups = colorimetry(spectra, bins_at_k)
    groups["components"] = components.scores(spectra)
    if uses_lux:
        groups["log_lux"] = np.log10(white.lux(spectra))[:, None]
    return {name: groups[name] for name in _GROUPS if name in groups}


def traits(spectra: Floats, components: Components, bins_at_k: float | None = None) -> dict[str, Floats]:
    """Compute the quantities that say whether a light is like those that a model saw.

    `tint_uv` is how far its u'v' step from the reference moves between the 2 and 10 degree observers.
    `misfit` is its PCA residual.
    """
    cct_k, duv = white.cct_duv(spectra)
    rendition = tm30.rendition(spectra, cct_k, bins_at_k)
    reference = tm30.reference_illuminant(cct_k)
    step_2_deg = white.uv_prime(spectra, 2) - white.uv_prime(reference, 2)
    step_10_deg = white.uv_prime(spectra, 10) - white.uv_prime(reference, 10)
    return {
        "cct_k": cct_k,
        "duv": duv,
        "rf": rendition.rf,
        "rg": rendition.rg,
        "tint_uv": np.linalg.norm(step_10_deg - step_2_deg, axis=1),
        "misfit": components.residual(spectra),
    }
