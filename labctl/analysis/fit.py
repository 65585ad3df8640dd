"""From ratings and their spectra to reliability, the models compared, and the default model ready for use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field, InstanceOf
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..light.metrics import metrics
from ..spectrum import GRID_NM, Floats
from ..version import __version__
from .agreement import correlation
from .estimators import DefaultRegressor, models
from .features import Components
from .model import MOST_SPECTRA, Best, Model, thirds
from .ratings import Ratings
from .reliability import Reliability, reliability
from .validation import FEWEST_SPECTRA, FOLDS, AsPublished, Comparison, HeldOut

_CLEARLY_FALLS = -0.3
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Material:
    ratings: Ratings
    spectra: Floats
    """A row for each of the ratings' conditions, on the grid."""
    scale: tuple[float, float]
    level_edges: tuple[float, float] | None = None
    lux: float | None = None
    best: Best | None = None


class Fit(Reliability):
    format_version: Literal[1] = 1
    labctl_version: str = __version__
    scale: tuple[float, float]
    level_edges: tuple[float, float]
    runs: dict[str, int] = Field({})
    """Each of a study's runs that was used, with its last event."""
    left_out: dict[str, str] = Field({})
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
    material: InstanceOf[Material] = Field(exclude=True)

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


def fit(material: Material, progress: Progress = lambda done, total: None) -> Fit:
    scale, edges = material.scale, material.level_edges or thirds(material.scale)
    if not scale[0] <= edges[0] < edges[1] <= scale[1]:
        raise InputError(f"The levels' edges should rise, and lie on the scale of {scale[0]:g} to {scale[1]:g}.")
    found = Fit(**dict(reliability(material.ratings)), scale=scale, level_edges=edges, material=material)
    scores = np.array([*found.scores.values()]).clip(*scale)
    if obstacle := _obstacle(material, scores):
        found.notes.append(obstacle)
        return found
    counts = np.array([each.observers for each in found.by_condition], float)
    comparison, others = Comparison(material.spectra, scores, counts, edges), models(scale)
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
    best = material.best or ("low" if falls else "high")
    if falls and not material.best:
        found.notes.append("Ratings fall as Rf rises, so a low one is taken to be good. If not, set best to high.")
    about = {"simulated": found.simulated, "lux": material.lux, "level_edges": edges, "best": best}
    found.model = fitted.model_copy(update=about | {"interval_sds": interval_sds, "rmse": found.models["default"].rmse})
    components = Components.of(material.spectra)
    found.repeats, found.eigenvalues_over_one = comparison.repeats, int((components.eigenvalues > 1).sum())
    found.variance_shares = (components.eigenvalues / components.eigenvalues.sum())[: len(components.loadings)].tolist()
    if found.models["default"].rmse > 0.9 * found.models["constant"].rmse:
        found.notes.append("No model does much better than the mean rating, so its scores say little of a light.")
    return found


def _obstacle(material: Material, scores: Floats) -> str:
    if len(scores) > MOST_SPECTRA:
        raise InputError(f"There are {len(scores):,} conditions, over the limit of {MOST_SPECTRA:,}. Fit a part.")
    if len(scores) < FEWEST_SPECTRA:
        return f"Models need ratings of {FEWEST_SPECTRA} conditions, and there are {len(scores)}. Rate more lights."
    lights = metrics(GRID_NM, material.spectra, None)
    for row in np.flatnonzero(np.isnan(lights.rg)):
        name = material.ratings.conditions[row]
        raise InputError(f"Condition {name!r} has no TM-30 values: {lights.undefined[row]}. Remove its ratings.")
    shapes = material.spectra / np.linalg.norm(material.spectra, axis=1, keepdims=True)
    for first, second in np.argwhere(np.tril(shapes @ shapes.T > 1 - 1e-12, -1)):
        twins = " and ".join(repr(material.ratings.conditions[row]) for row in (second, first))
        raise InputError(f"{twins} have one spectrum, so neither could be held out. Give their ratings one name.")
    return "" if np.ptp(scores) > 1e-9 else "Every condition has the same score, so there is nothing to model."
