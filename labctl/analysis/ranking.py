"""Scoring lamps with a model, and ranking those of like CCT."""

from collections import Counter
from typing import Any

import numpy as np

from ..formats.spectra import Spectra
from ..light import white
from ..light.metrics import metrics
from ..spectrum import FINE_STEP_NM, Floats
from .model import Model

# ANSI C78.377's nominal CCTs, as lamps are sold, each with the centre of its bin.
_CENTRES_K = {
    2200: 2238,
    2500: 2460,
    2700: 2725,
    3000: 3045,
    3500: 3465,
    4000: 3985,
    4500: 4503,
    5000: 5029,
    5700: 5667,
    6500: 6532,
}
_BIN_MIREDS = 25
_LIGHTS_AT_ONCE = 1000
_SCORE_KEYS = ("score", "low", "high", "level", "group_k", "rank", "lux")
_METRIC_KEYS = ("cct_k", "duv", "rf", "rg", "damage_mw_lm")


def score_lights(model: Model, batch: Spectra, spectra: Floats, lux: float | None) -> list[dict[str, Any]]:
    """Score a batch, whose values on the grid are `spectra`. A light that is not white has no score."""
    rows = []
    for start in range(0, len(spectra), _LIGHTS_AT_ONCE):
        part = slice(start, start + _LIGHTS_AT_ONCE)
        lights = metrics(batch.wavelength_nm, batch.values[part], None)  # its own wavelengths may hold ultraviolet
        chunk = [_unscored_row(name, light) for name, light in zip(batch.names[part], lights.rows(), strict=True)]
        whites = np.flatnonzero(np.isfinite(lights.rg))
        if whites.size:
            for index, score in zip(whites, _score_whites(model, batch, spectra[part][whites], lux), strict=True):
                chunk[index].update(score, group_k=group_k(lights.cct_k[index]))
        rows += chunk
    return rows


def _unscored_row(name: str, light: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": name,
        **dict.fromkeys(_SCORE_KEYS),
        **{key: light[key] for key in _METRIC_KEYS},
        "outside": f"No score: {light['undefined']}.",
    }


def _score_whites(model: Model, batch: Spectra, spectra: Floats, lux: float | None) -> list[dict[str, Any]]:
    """Score some white lights of a batch, and say of each why its score may be wrong."""
    step_nm = np.median(np.diff(batch.wavelength_nm))
    spectra, illuminances = _at_scored_illuminance(model, spectra, batch.kind == "irradiance", lux)
    estimate = model.estimate(spectra)
    levels = model.levels(estimate.score)
    scores = []
    for index, reasons in enumerate(model.outside(spectra)):
        if step_nm > FINE_STEP_NM:
            reasons.append(f"its steps are {step_nm:g} nm, on which narrow peaks go wrong")
        scores.append(
            {
                "score": float(estimate.score[index]),
                "low": float(estimate.low[index]),
                "high": float(estimate.high[index]),
                "level": levels[index],
                "lux": illuminances[index],
                "outside": f"Outside the lights that were rated: {'; '.join(reasons)}." if reasons else "",
            }
        )
    return scores


def _at_scored_illuminance(
    model: Model, spectra: Floats, are_irradiances: bool, lux: float | None
) -> tuple[Floats, list[float | None]]:
    """Bring spectra to the illuminance that they are scored at, and give that for each, where it is known."""
    if not model.lux_range:
        return spectra, [model.lux] * len(spectra)
    own_lux = white.lux(spectra)
    if lux is None and are_irradiances:
        return spectra, own_lux.tolist()
    at_lux = lux or model.lux or model.lux_range[0]
    return spectra * (at_lux / own_lux)[:, None], [at_lux] * len(spectra)


def group_k(cct_k: float) -> int:
    """Find the nominal CCT that a lamp is ranked under. Far from every one, round its own CCT in mireds."""
    mired = 1e6 / cct_k
    mireds_apart, nominal_k = min((abs(mired - 1e6 / centre_k), each) for each, centre_k in _CENTRES_K.items())
    if mireds_apart <= _BIN_MIREDS:
        return nominal_k
    rounded_mired = _BIN_MIREDS * round(mired / _BIN_MIREDS)
    return int(round(1e6 / rounded_mired, -2))


def rank(model: Model, rows: list[dict[str, Any]]) -> None:
    """Set each scored row's rank.

    If each light was judged against a reference of its own CCT, lamps are ranked only within their group of CCT.
    """
    best_first = [row for row in rows if row["score"] is not None]
    best_first.sort(key=lambda row: -float(model.merit(row["score"])))
    counts: Counter[int] = Counter()
    for row in best_first:
        group = 0 if model.meaning.compares_whites else row["group_k"]
        counts[group] += 1
        row["rank"] = counts[group]
