"""What `labctl fit` gives: one field for each kind of answer, and the spectral models of their scores."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, InstanceOf, SerializerFunctionWrapHandler, model_serializer

from ..errors import InputError
from ..formats.ratings_factors import Level, Levels
from ..formats.ratings_headings import Ends
from ..spectrum import Floats
from ..version import __version__
from .adjusted.results import AdjustmentFit, MeanSetting
from .answers import Answers, several_scales_error
from .factorial.results import FactorialResult
from .model import Best, Meaning, Model
from .paired.results import ChoiceFit
from .psychometric.results import Threshold, ThresholdFit
from .reliability import ConditionMean, Reliability

FOLDS = 5
_NO_SPECTRA = "A model needs the spectra of lights. For a table, give them with --spectra."


class HeldOut(BaseModel):
    """One model's errors in cross-validation."""

    rmse: float
    r: float | None
    relative_error_percent: float | None
    """The paper's. It depends on where the scale starts, and is None if a score is not above 0."""
    level_accuracy: float
    predicted: list[float]
    """For each spectrum, the mean of its held-out predictions."""


class AsPublished(BaseModel):
    """One network on one split, scored as the paper does. The first two include the spectra that it was fitted to."""

    r: float | None
    level_accuracy: float
    test_error_percent: float | None
    test_spectra: int


@dataclass(frozen=True)
class ScoredLights:
    """All that a spectral model is made from. The arrays have a row for each condition."""

    conditions: list[str]
    spectra: Floats
    scores: Floats
    weights: Floats
    """In proportion to the answers behind each score."""
    scale: Ends
    level_edges: tuple[float, float]
    meaning: Meaning
    lux: float | None = None
    """The usual illuminance, if the spectra are irradiances."""
    best: Best | None = None


class SpectralFit(BaseModel):
    """The models from a spectrum to a score: each one's held-out errors, and the default one ready for use."""

    level_edges: tuple[float, float]
    models: dict[str, HeldOut] = Field({})
    """Empty if the conditions allow no model, as the note then says."""
    folds: int = FOLDS
    repeats: int = 0
    widths: dict[int, float] = Field({})
    """The held-out RMSE of the paper's network, by its number of hidden units."""
    as_published: AsPublished | None = None
    variance_shares: list[float] = Field([])
    """Of the paper's five components."""
    eigenvalues_over_one: int = 0
    notes: list[str] = Field([])
    model: Model | None = Field(None, exclude=True)
    material: InstanceOf[ScoredLights] | None = Field(None, exclude=True)


class ConditionScore(ConditionMean):
    """One condition's score, with its level of each factor."""

    levels: dict[str, Level]


class ScaleFit(FactorialResult, Reliability):
    """One scale's scores, their reliability, and the effects of the factors."""

    scale: Ends
    """The scale's ends, or else the lowest and highest rating."""
    by_condition: list[ConditionScore]  # type: ignore[assignment]


class Fit(BaseModel):
    """The analysis of an experiment.

    The figures of its only scale, and of its only spectral fit, are also its own: as attributes, and in JSON.
    """

    format_version: Literal[1] = 1
    labctl_version: str = __version__
    simulated: bool
    observers: int
    findings: list[str]
    factors: list[str]
    levels: Levels
    scales: dict[str, ScaleFit]
    choices: ChoiceFit | None
    psychometric: ThresholdFit | None = None
    adjustment: AdjustmentFit | None = None
    spectral: dict[str, SpectralFit]
    """By the name of the scale, or of the choice, whose scores were modelled."""
    notes: list[str]
    left_out: dict[str, str]
    """A study's runs whose answers do not count, and why."""
    runs: dict[str, int] = Field({})
    """Each of a study's runs that was used, with its last event."""
    grounds: str = ""
    """A digest of the study's records that it rests on."""
    model: Model | None = Field(exclude=True)
    """The default model of its only spectral fit."""
    answers: InstanceOf[Answers] = Field(exclude=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        for parts in (self.scales, self.spectral):
            only = _only(parts)
            if only is not None and hasattr(only, name):
                return getattr(only, name)
        raise AttributeError(f"This fit has no {name}. Each scale's figures are in scales[NAME] and spectral[NAME].")

    @property
    def scores(self) -> dict[str, float]:
        """Each condition's score: from the choices, or else on the only scale."""
        if self.choices:
            return {each.name: each.score for each in self.choices.scores}
        if self.psychometric:
            raise InputError("A study of thresholds gives no scores. Its results are in `thresholds`.")
        if self.adjustment:
            raise InputError("An adjustment gives no scores. Its results are in `settings`.")
        if len(self.scales) > 1:
            raise InputError("The fit has several scales. Take the scores of one, as scales[NAME].scores.")
        return next(iter(self.scales.values())).scores

    @property
    def thresholds(self) -> list[Threshold]:
        """Each observer's threshold on each condition."""
        return self.psychometric.thresholds if self.psychometric else []

    @property
    def settings(self) -> list[MeanSetting]:
        """Where observers set each condition, on each axis."""
        return self.adjustment.settings if self.adjustment else []

    @model_serializer(mode="wrap")
    def _with_only_parts(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        own = dump(self)
        lifted = (_only(own.get("scales", {})) or {}) | (_only(own.get("spectral", {})) or {})
        if own.get("choices"):
            lifted["scores"] = own["choices"]["scores"]
        if own.get("psychometric"):
            lifted["thresholds"] = own["psychometric"]["thresholds"]
        if own.get("adjustment"):
            lifted["settings"] = own["adjustment"]["settings"]
        return dict(lifted | own)

    def summary(self) -> dict[str, Any]:
        """Return the figures as `labctl fit --json` prints them, without the lists of runs and predictions."""
        summary = self.model_dump(
            exclude={"runs": True, "spectral": {"__all__": {"models": {"__all__": {"predicted"}}}}}
        )
        summary.pop("by_condition", None)
        return summary

    def brief(self) -> dict[str, Any]:
        """Return the summary without its longest lists, for the daemon's status."""
        summary = self.summary()
        summary.pop("post_hoc", None)
        for scale in summary["scales"].values():
            del scale["post_hoc"], scale["by_observer"]
        if self.choices:
            del summary["choices"]["comparisons"]
        return summary

    def require_model(self) -> Model:
        """Return the default model, or say why there is none."""
        if self.model:
            return self.model
        if self.adjustment or self.psychometric:
            raise InputError("A model needs ratings or preferences, and these are settings or thresholds.")
        if len(self.answers.names) > 1:
            raise several_scales_error(self.answers.names)
        only = _only(self.spectral)
        raise InputError(only.notes[-1] if only else _NO_SPECTRA)

    def __repr__(self) -> str:
        only = _only(self.spectral)
        about = ", ".join(self.answers.names)
        if only and only.models:
            about = "held-out RMSE: " + ", ".join(f"{name} {each.rmse:.2f}" for name, each in only.models.items())
        mark = ", SIMULATED" if self.simulated else ""
        return f"<labctl fit{mark}: {self.observers} observers; {about}>"

    __str__ = __repr__


def _only(parts: dict[str, Any]) -> Any:
    """Give a dictionary's one value, or None if it has more or fewer."""
    return next(iter(parts.values())) if len(parts) == 1 else None
