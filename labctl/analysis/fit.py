"""From ratings and their spectra to reliability, the models compared, and the default model ready for use."""

from collections.abc import Callable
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
from .features import Components
from .model import MOST_SPECTRA, ONE_ILLUMINANCE, Best, Model, thirds
from .ratings import Ratings
from .reliability import Reliability, reliability
from .validation import FEWEST_SPECTRA, FOLDS, AsPublished, HeldOut, ModelComparison

_CLEARLY_FALLS = -0.3
_CLEARLY_BETTER = 0.6
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class RatedLights:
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
        return self.model_dump(exclude={"runs": True, "by_condition": True, "models": {"__all__": {"predicted"}}})

    def require_model(self) -> Model:
        if self.model is None:
            raise InputError(self.notes[-1])
        return self.model

    def __repr__(self) -> str:
        errors = ", ".join(f"{name} {each.rmse:.2f}" for name, each in self.models.items()) or "no models"
        return f"<labctl fit{', SIMULATED' * self.simulated}: {self.observers} observers; held-out RMSE: {errors}>"

    __str__ = __repr__


def fit(material: RatedLights, progress: Progress = lambda done, total: None) -> Fit:
    scale, edges = material.scale, material.level_edges or thirds(material.scale)
    if not scale[0] <= edges[0] < edges[1] <= scale[1]:
        raise InputError(f"The levels' edges should rise, and lie on the scale of {scale[0]:g} to {scale[1]:g}.")
    found = Fit(**dict(reliability(material.ratings, scale)), scale=scale, level_edges=edges, material=material)
    scores = np.array([*found.scores.values()]).clip(*scale)
    if obstacle := _obstacle(material, scores):
        found.notes.append(obstacle)
        return found
    counts = np.array([each.observers for each in found.by_condition], float)
    comparison, others = (
        ModelComparison(material.spectra, scores, counts, edges),
        models(scale, uses_lux=material.uses_lux),
    )
    default: DefaultRegressor = others.pop("default")
    with threadpool_limits(1):  # threads only slow down matrices this small
        progress(0, len(others) + 2)
        found.models["default"], interval_sds = comparison.judge_default(default)
        for done, (name, model) in enumerate(others.items(), 1):
            progress(done, len(others) + 2)
            found.models[name] = comparison.judge(model)
        progress(len(others) + 1, len(others) + 2)
        found.widths, found.as_published = comparison.widths(), comparison.as_published()
        fitted: Model = default.fit(material.spectra, scores, counts).model_
    falls = (correlation(scores, metrics(GRID_NM, material.spectra, None).rf) or 0) < _CLEARLY_FALLS
    if falls and not material.best:
        found.notes.append(
            "A high rating is taken to be good, though ratings fall as Rf rises. If not, set best to low."
        )
    if fitted.lux_range:
        found.notes.append(
            "The lights run from {:.4g} to {:.4g} lx. The default model uses that, and the others see only the "
            "spectra's shapes.".format(*fitted.lux_range)
        )
    about = {"simulated": found.simulated, "lux": material.lux, "level_edges": edges, "best": material.best or "high"}
    found.model = fitted.model_copy(update=about | {"interval_sds": interval_sds, "rmse": found.models["default"].rmse})
    components = Components.of(material.spectra)
    found.repeats, found.eigenvalues_over_one = comparison.repeats, int((components.eigenvalues > 1).sum())
    found.variance_shares = (components.eigenvalues / components.eigenvalues.sum())[: len(components.loadings)].tolist()
    if found.models["default"].rmse > 0.9 * found.models["constant"].rmse:
        found.notes.append("No model does much better than the mean rating, so its scores say little of a light.")
    return found


def _are_alike(levels: Floats) -> bool:
    return bool(levels.max() <= ONE_ILLUMINANCE * levels.min())


def check_level_is_idle(found: Fit) -> None:
    """Refuse a fit of spectra with no unit, if the ratings follow their level. The model cannot see that."""
    material, levels = found.material, white.lux(found.material.spectra)
    if not found.models or any(_are_alike(each) for each in (levels, material.spectra.max(axis=1))):
        return
    scores = np.array([*found.scores.values()]).clip(*material.scale)
    counts = np.array([each.observers for each in found.by_condition], float)
    with threadpool_limits(1):
        comparison = ModelComparison(material.spectra, scores, counts, found.level_edges)
        with_level = comparison.judge(DefaultRegressor(material.scale, uses_lux=True))
    if with_level.rmse < _CLEARLY_BETTER * found.models["default"].rmse:
        raise InputError(
            "The ratings follow the spectra's level, but the spectra are not given as irradiance, so the model cannot "
            "use it. Give their unit, as with --unit W/m2/nm. If their level means nothing, give --unit relative."
        )


def _obstacle(material: RatedLights, scores: Floats) -> str:
    if len(scores) > MOST_SPECTRA:
        raise InputError(f"There are {len(scores):,} conditions, over the limit of {MOST_SPECTRA:,}. Fit a part.")
    if len(scores) < FEWEST_SPECTRA:
        return f"Models need ratings of {FEWEST_SPECTRA} conditions, and there are {len(scores)}. Rate more lights."
    lights = metrics(GRID_NM, material.spectra, None)
    for row in np.flatnonzero(np.isnan(lights.rg)):
        name = material.ratings.conditions[row]
        raise InputError(f"Condition {name!r} has no TM-30 values: {lights.undefined[row]}. Remove its ratings.")
    shapes = material.spectra / np.linalg.norm(material.spectra, axis=1, keepdims=True)
    levels = white.lux(material.spectra)
    for first, second in np.argwhere(np.tril(shapes @ shapes.T > 1 - 1e-12, -1)):
        twins = " and ".join(repr(material.ratings.conditions[row]) for row in (second, first))
        if not np.isclose(levels[first], levels[second], rtol=0.01):
            if material.uses_lux:
                continue
            if material.lux is None:
                raise InputError(f"{twins} differ only in level. Give their unit, as with --unit W/m2/nm.")
        raise InputError(f"{twins} have one spectrum, so neither could be held out. Give their ratings one name.")
    return "" if np.ptp(scores) > 1e-9 else "Every condition has the same score, so there is nothing to model."
