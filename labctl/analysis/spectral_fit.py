"""From conditions' scores and their spectra to the models compared, and the default model ready for use."""

from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..light import white
from ..light.metrics import metrics
from ..spectrum import GRID_NM, Floats
from ..trials.questions import ONE_SCALE
from .agreement import correlation
from .estimators import DefaultRegressor, models
from .features import COMPONENTS, Components
from .model import MOST_SPECTRA, ONE_ILLUMINANCE, Model
from .results import ScoredLights, SpectralFit
from .validation import FEWEST_SPECTRA, ModelComparison

_CLEARLY_FALLING_R = -0.3
_CLEARLY_BETTER = 0.6  # a ratio of held-out errors
_HARDLY_BETTER = 0.9  # likewise
_SAME_SHAPE_COSINE = 1 - 1e-12
_SAME_LEVEL_SHARE = 0.01


def fit_spectra(material: ScoredLights, simulated: bool, progress: Callable[[int, int], object]) -> SpectralFit:
    """Compare the models on held-out spectra, and fit the default model to them all. A note says if none can be."""
    result = SpectralFit(level_edges=material.level_edges, material=material)
    if reason := _why_too_little(material) or _why_unfit(material):
        result.notes.append(reason)
        return result
    with threadpool_limits(1):  # threads only slow down matrices this small
        model = _compare_models(result, material, progress)
    result.model = model.model_copy(update={"simulated": simulated})
    eigenvalues = Components.of(material.spectra).eigenvalues
    result.eigenvalues_over_one = int((eigenvalues > 1).sum())
    result.variance_shares = (eigenvalues / (eigenvalues.sum() or 1))[:COMPONENTS].tolist()
    result.notes.extend(_notes_on_model(result, material, model))
    return result


def _comparison_for(material: ScoredLights) -> ModelComparison:
    return ModelComparison(material.spectra, material.scores, material.weights, material.level_edges)


def _uses_lux(material: ScoredLights) -> bool:
    """Say whether the spectra are irradiances at several illuminances."""
    return material.lux is not None and not _are_one_level(white.lux(material.spectra))


def _compare_models(result: SpectralFit, material: ScoredLights, progress: Callable[[int, int], object]) -> Model:
    """Fill in each model's held-out errors, and return the default model."""
    comparison = _comparison_for(material)
    others = models(material.scale, uses_lux=_uses_lux(material))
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
    default.fit(material.spectra, material.scores, material.weights)
    return default.model_.model_copy(
        update={
            "meaning": material.meaning,
            "lux": material.lux,
            "level_edges": material.level_edges,
            "best": material.best or "high",
            "interval_sds": interval_sds,
            "rmse": result.models["default"].rmse,
        }
    )


def _notes_on_model(result: SpectralFit, material: ScoredLights, model: Model) -> Iterator[str]:
    """Say what a user should know before trusting the default model."""
    # A named scale, such as vividness, may well fall as Rf rises.
    if material.meaning.name == ONE_SCALE and not material.meaning.compares_whites and not material.best:
        r_with_rf = correlation(material.scores, metrics(GRID_NM, material.spectra, None).rf)
        if r_with_rf is not None and r_with_rf < _CLEARLY_FALLING_R:
            yield "A high rating is taken to be good, though ratings fall as Rf rises. If not, set best to low."
    if model.lux_range:
        yield (
            "The lights run from {:.4g} to {:.4g} lx. The default model uses that, and the others see only the "
            "spectra's shapes.".format(*model.lux_range)
        )
    if result.models["default"].rmse > _HARDLY_BETTER * result.models["constant"].rmse:
        yield "No model does much better than the mean score, so its scores say little of a light."


def check_given_spectra(result: SpectralFit, *, may_lack_unit: bool) -> None:
    """Refuse a user's own spectra where a correction would give a model, or a better one."""
    material = result.material
    if material is None or _why_too_little(material):
        return
    if reason := _why_unfit(material):
        raise InputError(reason)
    if may_lack_unit and material.lux is None and result.models and _scores_follow_level(result, material):
        raise InputError(
            "The ratings follow the spectra's level, but the spectra are not given as irradiance, so the model cannot "
            "use it. Give their unit, as with --unit W/m2/nm. If their level means nothing, give --unit relative."
        )


def _scores_follow_level(result: SpectralFit, material: ScoredLights) -> bool:
    if _are_one_level(white.lux(material.spectra)) or _are_one_level(material.spectra.max(axis=1)):
        return False
    with threadpool_limits(1):
        with_level = _comparison_for(material).judge(DefaultRegressor(material.scale, uses_lux=True))
    return with_level.rmse < _CLEARLY_BETTER * result.models["default"].rmse


def _are_one_level(levels: Floats) -> bool:
    return bool(levels.max() <= ONE_ILLUMINANCE * levels.min())


def _why_too_little(material: ScoredLights) -> str:
    """Say why the scores are not enough for a model, or nothing."""
    count = len(material.scores)
    if count < FEWEST_SPECTRA:
        return f"No spectral model is fitted, since one needs {FEWEST_SPECTRA} conditions and there are {count}."
    if np.ptp(material.scores) <= 1e-9:
        return "Every condition has the same score, so there is nothing to model."
    return ""


def _why_unfit(material: ScoredLights) -> str:
    """Say why the spectra allow no model, or nothing."""
    count = len(material.scores)
    if count > MOST_SPECTRA:
        return f"There are {count:,} conditions, over a model's limit of {MOST_SPECTRA:,}. Fit a part."
    lights = metrics(GRID_NM, material.spectra, None)
    undefined = np.flatnonzero(np.isnan(lights.rg))
    if undefined.size:
        row = undefined[0]
        name = material.conditions[row]
        return f"Condition {name!r} has no TM-30 values: {lights.undefined[row]}. A model takes only white lights."
    return _why_not_distinct(material)


def _why_not_distinct(material: ScoredLights) -> str:
    """Name two conditions that a model could not tell apart, or nothing."""
    names = material.conditions
    shapes = material.spectra / np.linalg.norm(material.spectra, axis=1, keepdims=True)
    levels = white.lux(material.spectra)
    uses_lux = _uses_lux(material)
    for later, earlier in np.argwhere(np.tril(shapes @ shapes.T > _SAME_SHAPE_COSINE, -1)):
        both = f"{names[earlier]!r} and {names[later]!r}"
        if not np.isclose(levels[later], levels[earlier], rtol=_SAME_LEVEL_SHARE):
            if uses_lux:
                continue
            if material.lux is None:
                return f"{both} differ only in level. Give their unit, as with --unit W/m2/nm."
        return f"{both} have one spectrum, so a model could hold out neither. Give their ratings one name."
    return ""
