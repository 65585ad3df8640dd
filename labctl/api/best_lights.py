"""`labctl.best_lights`: from a model to the lights that it scores best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..analysis.model import MARGINS, Model
from ..analysis.optimum import OptimumSearch
from ..errors import InputError
from ..light.reach import Solution
from .design import CalibratedLamp, DesignedLight, Source, designed_light, lamp_and_tolerance
from .models import read_model

MOST_STEPS = 30


@dataclass(frozen=True)
class ScoredLight(DesignedLight):
    """A designed light with a model's score for it, and that score's 95% interval."""

    score: float
    low: float
    high: float
    level: str


def best_lights(
    model: Model | Source,
    lamp: CalibratedLamp | Source,
    *,
    cct_k: float | tuple[float, float] | None = None,
    most_damage_mw_lm: float | None = None,
    lux: float | None = None,
    duv: float | None = None,
    steps: int = 7,
    tolerance: Mapping[str, float] | None = None,
    scale: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[ScoredLight]:
    """Design the light that the model scores highest, and then the best at each of several lower limits of damage."""
    model = read_model(model, scale)
    lamp, bands = lamp_and_tolerance(lamp, tolerance)
    is_damage_valid = most_damage_mw_lm is None or most_damage_mw_lm > 0
    if not (1 <= steps <= MOST_STEPS and is_damage_valid):
        raise InputError(f"Give 1 to {MOST_STEPS} steps, and a limit on damage above 0.")
    at_lux = model.lux if lux is None else lux
    if at_lux is None or not 0 < at_lux < 1e6:
        raise InputError("Give the illuminance at which the model's lights were rated, as --lux.")
    model.check_knows(at_lux)
    if duv is not None:
        _check_knows_duv(model, duv)
    with threadpool_limits(1):
        search = OptimumSearch(lamp.model, model, at_lux, _cct_range_k(model, cct_k), bands, duv or 0)
        curve = search.curve(most_damage_mw_lm or np.inf, steps, progress)
    lights = []
    for number, optimum in enumerate(curve):
        name = f"gentler {number}" if number else "best"
        light = designed_light(lamp, name, optimum.target, Solution(optimum.drives))
        lights.append(_with_score(light, model))
    return lights


def _check_knows_duv(model: Model, duv: float) -> None:
    least_duv, most_duv = model.ranges["duv"]
    if not least_duv - MARGINS["duv"] <= duv <= most_duv + MARGINS["duv"]:
        raise InputError(
            f"The model knows lights of Duv {least_duv:z.3f} to {most_duv:z.3f}. Give a Duv in that range."
        )


def _with_score(light: DesignedLight, model: Model) -> ScoredLight:
    estimate = model.estimate(light.spectrum[None])
    score, low, high = np.ravel(estimate[:3]).tolist()
    fields: dict[str, Any] = vars(light) | {"simulated": light.simulated or model.simulated}
    return ScoredLight(**fields, score=score, low=low, high=high, level=model.levels(estimate.score)[0])


def _cct_range_k(model: Model, wanted: float | tuple[float, float] | None) -> tuple[float, float]:
    """Give the CCTs to search: those wanted, cut to what the model knows. One just outside is kept as it is."""
    least_k, most_k = (round(each, -1) for each in model.ranges["cct_k"])
    if wanted is None:
        wanted = (least_k, most_k)
    low_k, high_k = np.resize(np.array(wanted, float), 2).tolist()
    margin_k = MARGINS["cct_k"] / 2
    if not (low_k <= high_k and low_k <= most_k + margin_k and high_k >= least_k - margin_k):
        raise InputError(f"The model knows lights of {least_k:g}-{most_k:g} K. Give a CCT, or a rising range, in that.")
    from_k = min(max(low_k, least_k), high_k)
    to_k = max(min(high_k, most_k), low_k)
    return round(from_k), round(to_k)
