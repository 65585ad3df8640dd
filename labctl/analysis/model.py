"""The default model, with every constant that it needs: it scores spectra, and is saved as JSON."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from ..errors import InputError
from ..light import tm30, white
from ..settings import Stored
from ..spectrum import Array, Floats, are_readings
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
"""The last counts only linearly, as in any index of fidelity."""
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
"""How far beyond its lights a model is taken to reach."""


class Estimate(NamedTuple):
    score: Floats
    low: Floats
    high: Floats
    """With `low`, the 95% interval for the mean rating that the study's own panel would give."""
    doubt: Floats
    """The process's own SD, on its standardised scale."""


class Model(Saved):
    format: Literal["labctl-model"] = "labctl-model"
    format_version: Literal[1, 2] = 2
    labctl_version: str = __version__
    simulated: bool = False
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
    most_doubt: float
    """The most that it would have of any of its own lights, had it not seen that one."""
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
        """Fit one. `weights` are in proportion to the ratings behind each score."""
        lux = white.lux(spectra)
        components = Components.of(spectra, _LEAST_SD_OF_PEAK)
        groups = _groups(spectra, components, uses_lux)
        means = [group.mean(axis=0) for group in groups.values()]
        sds = [np.maximum(group.std(axis=0), _LEAST_SDS[name]) for name, group in groups.items()]
        sds[-1] = np.full_like(sds[-1], np.sqrt(np.mean(sds[-1] ** 2)))  # differences share a unit
        shares = (np.clip((scores - scale[0]) / (scale[1] - scale[0]), 0, 1) + _OVERHANG) / (1 + 2 * _OVERHANG)
        logits, slopes = np.log(shares / (1 - shares)), shares * (1 - shares)
        # Half of a usual score's error is taken to be the observers', which more ratings shrink.
        noises = (np.median(slopes) / slopes) ** 2 * (1 if weights is None else (1 + np.median(weights) / weights) / 2)
        standard = [(group - mean) / sd for group, mean, sd in zip(groups.values(), means, sds, strict=True)]
        logit_sd = max(float(logits.std()), 1e-6)
        process = GaussianProcess.fitted(standard, len(groups) - 1, (logits - logits.mean()) / logit_sd, noises)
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
        """Of white lights on the grid, one a row."""
        features = np.hstack([*_groups(spectra, self.components, bool(self.lux_range), bins_at_k).values()])
        mean, variance = self.process.predict((features - self.feature_means) / self.feature_sds)
        score, lowest, highest = (
            self._on_scale(mean + side * self.interval_sds * variance**0.5) for side in (0, -1, 1)
        )
        span = (self.scale[1] - self.scale[0]) * (1 + 2 * _OVERHANG)
        noise = self.interval_sds * self.process.noise**0.5 * self.logit_sd * self.usual_slope * span
        low, high = score - np.hypot(score - lowest, noise), score + np.hypot(highest - score, noise)
        score, low, high = np.clip([score, low, high], *self.scale)
        return Estimate(score, low, high, variance**0.5)

    def _on_scale(self, standard: Floats) -> Floats:
        shares = (1 + np.tanh((standard * self.logit_sd + self.logit_mean) / 2)) / 2
        return np.asarray(self.scale[0] + (shares * (1 + 2 * _OVERHANG) - _OVERHANG) * (self.scale[1] - self.scale[0]))

    def check_knows(self, lux: float) -> None:
        """Refuse to work at an illuminance that it has not seen."""
        if not (seen := self.lux_range or (self.lux and (self.lux, self.lux))):
            return
        if not 0.9 * seen[0] <= lux <= 1.1 * seen[1]:
            known = "{:.4g}-{:.4g}".format(*seen) if self.lux_range else f"{self.lux:g}"
            raise InputError(f"The model knows only {known} lx. Leave out --lux, or rate lights at {lux:g} lx.")

    def merit(self, scores: Floats) -> Floats:
        """From 0 at the scale's worse end to 1 at its better."""
        shares = (scores - self.scale[0]) / (self.scale[1] - self.scale[0])
        return shares if self.best == "high" else 1 - shares

    def levels(self, scores: Floats) -> list[str]:
        return [LEVELS[level] for level in np.digitize(scores, self.level_edges)]

    def outside(self, spectra: Floats) -> list[list[str]]:
        """For each spectrum, how it lies beyond the lights that were rated."""
        reasons: list[list[str]] = [[] for _ in spectra]
        for name, values in traits(spectra, self.components).items():
            (low, high), margin = self.ranges[name], MARGINS[name]
            is_below = (values < low - margin) & (name not in ("tint_uv", "misfit"))
            for row in np.flatnonzero(is_below | (values > high + margin)):
                reasons[row].append(_BEYOND[name].format(values[row], low, high))
        if self.lux_range:
            lux, (low, high) = white.lux(spectra), self.lux_range
            for row in np.flatnonzero((lux < low / ONE_ILLUMINANCE) | (lux > high * ONE_ILLUMINANCE)):
                reasons[row].append(f"its illuminance is {lux[row]:.4g} lx, against {low:.4g}-{high:.4g}")
        for row in np.flatnonzero(self.estimate(spectra).doubt > self.most_doubt):
            reasons[row] = reasons[row] or ["its spectrum and colour shifts are unlike any of theirs"]
        return reasons

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            model, probe = cls._parsed(path, LIMIT_MB), tm30.planckian(np.array([3000.0]))
            sizes = {len(each) for each in (model.feature_means, model.feature_sds, model.process.x.T)}
            is_sound = len(sizes) == 1 and len(model.process.x) <= MOST_SPECTRA and model.scale[0] < model.scale[1]
            with np.errstate(all="raise", under="ignore"):
                if is_sound and _has_usable_numbers(model) and model.outside(probe):
                    return model
        except (ValidationError, ValueError, TypeError, LookupError, ArithmeticError):
            pass
        raise InputError(f"{path.name} is not a whole labctl model. Save one with `labctl fit --save MODEL.json`.")


_BEYOND = {
    "cct_k": "its CCT is {:.0f} K, against {:.0f}-{:.0f}",
    "duv": "its Duv is {:z.4f}, against {:z.4f} to {:z.4f}",
    "rf": "its Rf is {:.0f}, against {:.0f}-{:.0f}",
    "rg": "its Rg is {:.0f}, against {:.0f}-{:.0f}",
    "tint_uv": "its tint in a large field is {0:.4f}, against at most {2:.4f}",
    "misfit": "its spectrum is of another kind ({0:.0%} is left by the components, against at most {2:.0%})",
}


def _has_usable_numbers(value: object) -> bool:
    if isinstance(value, Stored | dict):
        return all(map(_has_usable_numbers, dict(value).values()))
    return not isinstance(value, float | tuple | np.ndarray) or are_readings(np.asarray(value))


def thirds(scale: tuple[float, float]) -> tuple[float, float]:
    return (2 * scale[0] + scale[1]) / 3, (scale[0] + 2 * scale[1]) / 3


def _groups(
    spectra: Floats, components: Components, uses_lux: bool, bins_at_k: float | None = None
) -> dict[str, Floats]:
    found = colorimetry(spectra, bins_at_k) | {"components": components.scores(spectra)}
    if uses_lux:
        found["log_lux"] = np.log10(white.lux(spectra))[:, None]
    return {name: found[name] for name in _GROUPS if name in found}


def traits(spectra: Floats, components: Components, bins_at_k: float | None = None) -> dict[str, Floats]:
    """What says whether a light is like those that a model saw."""
    cct_k, duv = white.cct_duv(spectra)
    rendition, ideal = tm30.rendition(spectra, cct_k, bins_at_k), tm30.reference_illuminant(cct_k)
    tints = [white.uv_prime(spectra, deg) - white.uv_prime(ideal, deg) for deg in (2, 10)]
    return {
        "cct_k": cct_k,
        "duv": duv,
        "rf": rendition.rf,
        "rg": rendition.rg,
        "tint_uv": np.linalg.norm(tints[1] - tints[0], axis=1),
        "misfit": components.misfit(spectra),
    }
