"""From ratings and their spectra to reliability, the models compared, and the default model ready for use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, InstanceOf
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..light import white
from ..light.metrics import metrics
from ..spectrum import GRID_NM, Floats
from ..version import __version__
from .agreement import correlation
from .estimators import DefaultRegressor, models
from .features import COMPONENTS, Components
from .model import MOST_SPECTRA, ONE_ILLUMINANCE, Best, Model, thirds
from .ratings import Ratings
from .reliability import Reliability, reliability
from .validation import FEWEST_SPECTRA, FOLDS, AsPublished, HeldOut, ModelComparison

_CLEARLY_FALLING_R = -0.3
_CLEARLY_BETTER = 0.6  # a ratio of held-out errors
_HARDLY_BETTER = 0.9  # likewise
_SAME_SHAPE_COSINE = 1 - 1e-12
_SAME_LEVEL_SHARE = 0.01
ProgressCallback = Callable[[int, int], object]


@dataclass(frozen=True)
class RatedLights:
    """All that a fit is made from."""

    ratings: Ratings
    spectra: Floats
    """A row for each of the ratings' conditions, on the grid."""
    scale: tuple[float, float]
    level_edges: tuple[float, float] | None = None
    lux: float | None = None
    best: Best | None = None
    uses_lux: bool = False
    """Whether the spectra are irradiances at several illuminances."""


class Fit(Reliability):
    """The ratings' reliability, each model's held-out errors, and the default model."""

    format_version: Literal[1] = 1
    labctl_version: str = __version__
    scale: tuple[float, float]
    level_edges: tuple[float, float]
    runs: dict[str, int] = Field({})
    """Each of a study's runs that was used, with its last event."""
    grounds: str = ""
    """A digest of the study's records that it rests on."""
    models: dict[str, HeldOut] = Field({})
    """Empty if there are too few conditions, as the notes then say."""
    folds: int = FOLDS
    repeats: int = 0
    widths: dict[int, float] = Field({})
    """The held-out RMSE of the paper's network, by its number of hidden units."""
    as_published: AsPublished | None = None
    variance_shares: list[float] = Field([])
    """Of the paper's five components."""
    eigenvalues_over_one: int = 0
    model: Model | None = Field(None, exclude=True)
    material: InstanceOf[RatedLights] = Field(exclude=True)

    def summary(self) -> dict[str, Any]:
        """Return the figures, without the long lists of runs, conditions and predictions."""
        return self.model_dump(exclude={"runs": True, "by_condition": True, "models": {"__all__": {"predicted"}}})

    def require_model(self) -> Model:
        """Return the default model, or raise the note that says why there is none."""
        if self.model is None:
            raise InputError(self.notes[-1])
        return self.model

    def __repr__(self) -> str:
        errors = ", ".join(f"{name} {each.rmse:.2f}" for name, each in self.models.items()) or "no models"
        mark = ", SIMULATED" if self.simulated else ""
        return f"<labctl fit{mark}: {self.observers} observers; held-out RMSE: {errors}>"

    __str__ = __repr__


def fit(material: RatedLights, progress: ProgressCallback = lambda done, total: None) -> Fit:
    """Judge the ratings, compare the models on held-out spectra, and fit the default model to all the spectra."""
    low, high = material.scale
    edges = material.level_edges or thirds(material.scale)
    if not low <= edges[0] < edges[1] <= high:
        raise InputError(f"The levels' edges should rise, and lie on the scale of {low:g} to {high:g}.")
    figures = reliability(material.ratings, material.scale)
    result = Fit(**dict(figures), scale=material.scale, level_edges=edges, material=material)
    comparison = _comparison_for(result)
    if reason := _why_no_model(material, comparison.scores):
        result.notes.append(reason)
        return result
    with threadpool_limits(1):  # threads only slow down matrices this small
        _add_models(result, comparison, progress)
    eigenvalues = Components.of(material.spectra).eigenvalues
    result.eigenvalues_over_one = int((eigenvalues > 1).sum())
    result.variance_shares = (eigenvalues / eigenvalues.sum())[:COMPONENTS].tolist()
    result.notes.extend(_notes_on_model(result, comparison.scores))
    return result


def _comparison_for(result: Fit) -> ModelComparison:
    """Set up the cross-validation. Each score is weighted by its number of observers."""
    scores = np.array(list(result.scores.values())).clip(*result.material.scale)
    observers = np.array([condition.observers for condition in result.by_condition], float)
    return ModelComparison(result.material.spectra, scores, observers, result.level_edges)


def _add_models(result: Fit, comparison: ModelComparison, progress: ProgressCallback) -> None:
    """Fill in each model's held-out errors, and then the default model itself."""
    material = result.material
    others = models(material.scale, uses_lux=material.uses_lux)
    steps = len(others) + 1  # each model, and then the paper's widths
    default: DefaultRegressor = others.pop("default")
    progress(0, steps)
    result.models["default"], interval_sds = comparison.judge_default(default)
    for done, (name, model) in enumerate(others.items(), 1):
        progress(done, steps)
        result.models[name] = comparison.judge(model)
    progress(steps - 1, steps)
    result.widths = comparison.widths()
    result.as_published = comparison.as_published()
    result.repeats = comparison.repeats
    default.fit(material.spectra, comparison.scores, comparison.weights)
    result.model = default.model_.model_copy(
        update={
            "simulated": result.simulated,
            "lux": material.lux,
            "level_edges": result.level_edges,
            "best": material.best or "high",
            "interval_sds": interval_sds,
            "rmse": result.models["default"].rmse,
        }
    )


def _notes_on_model(result: Fit, scores: Floats) -> Iterator[str]:
    """Say what a user should know before trusting the default model."""
    r_with_rf = correlation(scores, metrics(GRID_NM, result.material.spectra, None).rf)
    if r_with_rf is not None and r_with_rf < _CLEARLY_FALLING_R and not result.material.best:
        yield "A high rating is taken to be good, though ratings fall as Rf rises. If not, set best to low."
    if lux_range := result.require_model().lux_range:
        yield (
            "The lights run from {:.4g} to {:.4g} lx. The default model uses that, and the others see only the "
            "spectra's shapes.".format(*lux_range)
        )
    if result.models["default"].rmse > _HARDLY_BETTER * result.models["constant"].rmse:
        yield "No model does much better than the mean rating, so its scores say little of a light."


def check_ratings_ignore_level(result: Fit) -> None:
    """Refuse a fit of spectra with no unit, if the ratings follow their level. The model cannot see that."""
    spectra = result.material.spectra
    if not result.models or _are_one_level(white.lux(spectra)) or _are_one_level(spectra.max(axis=1)):
        return
    with threadpool_limits(1):
        with_level = _comparison_for(result).judge(DefaultRegressor(result.material.scale, uses_lux=True))
    if with_level.rmse < _CLEARLY_BETTER * result.models["default"].rmse:
        raise InputError(
            "The ratings follow the spectra's level, but the spectra are not given as irradiance, so the model cannot "
            "use it. Give their unit, as with --unit W/m2/nm. If their level means nothing, give --unit relative."
        )


def _are_one_level(levels: Floats) -> bool:
    return bool(levels.max() <= ONE_ILLUMINANCE * levels.min())


def _why_no_model(material: RatedLights, scores: Floats) -> str:
    """Say why the ratings are not enough for a model, or nothing. Raise for input that the user must correct."""
    if len(scores) > MOST_SPECTRA:
        raise InputError(f"There are {len(scores):,} conditions, over the limit of {MOST_SPECTRA:,}. Fit a part.")
    if len(scores) < FEWEST_SPECTRA:
        return f"Models need ratings of {FEWEST_SPECTRA} conditions, and there are {len(scores)}. Rate more lights."
    _check_all_white(material)
    _check_all_distinct(material)
    if np.ptp(scores) > 1e-9:
        return ""
    return "Every condition has the same score, so there is nothing to model."


def _check_all_white(material: RatedLights) -> None:
    lights = metrics(GRID_NM, material.spectra, None)
    undefined = np.flatnonzero(np.isnan(lights.rg))
    if undefined.size:
        row = undefined[0]
        name = material.ratings.conditions[row]
        raise InputError(f"Condition {name!r} has no TM-30 values: {lights.undefined[row]}. Remove its ratings.")


def _check_all_distinct(material: RatedLights) -> None:
    """Refuse two conditions that the model could not tell apart."""
    names = material.ratings.conditions
    shapes = material.spectra / np.linalg.norm(material.spectra, axis=1, keepdims=True)
    levels = white.lux(material.spectra)
    for later, earlier in np.argwhere(np.tril(shapes @ shapes.T > _SAME_SHAPE_COSINE, -1)):
        both = f"{names[earlier]!r} and {names[later]!r}"
        if not np.isclose(levels[later], levels[earlier], rtol=_SAME_LEVEL_SHARE):
            if material.uses_lux:
                continue
            if material.lux is None:
                raise InputError(f"{both} differ only in level. Give their unit, as with --unit W/m2/nm.")
        raise InputError(f"{both} have one spectrum, so neither could be held out. Give their ratings one name.")
