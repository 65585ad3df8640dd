"""Scoring lamps with a model, and ranking those of like CCT."""

from typing import Any

import numpy as np

from ..formats.spectra import Spectra
from ..light import white
from ..light.metrics import metrics
from ..spectrum import FINE_STEP_NM, Floats
from .model import Model

# ANSI C78.377's nominal CCTs, as lamps are sold, each with the centre of its bin.
_CENTRES_K = {2200: 2238, 2500: 2460, 2700: 2725, 3000: 3045, 3500: 3465, 4000: 3985, 4500: 4503, 5000: 5029}
_CENTRES_K |= {5700: 5667, 6500: 6532}
_BIN_MIREDS = 25
_CHUNK = 1000
_SHOWN = ("cct_k", "duv", "rf", "rg", "damage_mw_lm")


def scored(model: Model, batch: Spectra, spectra: Floats, lux: float | None) -> list[Any]:
    """Score a batch, whose values on the grid are `spectra`. A light that is not white has no score."""
    rows: list[dict[str, Any]] = []
    step_nm = np.median(np.diff(batch.wavelength_nm))
    for start in range(0, len(spectra), _CHUNK):
        part = slice(start, start + _CHUNK)
        lights = metrics(batch.wavelength_nm, batch.values[part], None)  # its own wavelengths may hold ultraviolet
        chunk = [
            {"name": name, **dict.fromkeys(["score", "low", "high", "level", "group_k", "rank", "lux"])}
            | {key: light[key] for key in _SHOWN}
            | {"outside": f"No score: {light['undefined']}."}
            for name, light in zip(batch.names[part], lights.rows(), strict=True)
        ]
        if (whites := np.flatnonzero(np.isfinite(lights.rg))).size:
            lit, at_lux = _as_lit(model, spectra[part][whites], batch.kind == "irradiance", lux)
            found = model.estimate(lit)
            columns = np.transpose(found[:3]).tolist(), model.levels(found.score), model.outside(lit), at_lux
            for row, (score, low, high), level, reasons, its_lux in zip(whites, *columns, strict=True):
                if step_nm > FINE_STEP_NM:
                    reasons.append(f"its steps are {step_nm:g} nm, on which narrow peaks go wrong")
                outside = f"Outside the lights that were rated: {'; '.join(reasons)}." if reasons else ""
                chunk[row] |= {"score": score, "low": low, "high": high, "level": level, "outside": outside}
                chunk[row] |= {"group_k": group_k(lights.cct_k[row]), "lux": its_lux}
        rows += chunk
    return rows


def _as_lit(model: Model, spectra: Floats, are_irradiances: bool, lux: float | None) -> tuple[Floats, list[Any]]:
    """Bring spectra to the illuminance that they are scored at, and give that for each, where it is known."""
    if not model.lux_range:
        return spectra, [model.lux] * len(spectra)
    own_lux = white.lux(spectra)
    if lux is None and are_irradiances:
        return spectra, own_lux.tolist()
    at_lux = lux or model.lux or model.lux_range[0]
    return spectra * (at_lux / own_lux)[:, None], [at_lux] * len(spectra)


def group_k(cct_k: float) -> int:
    apart, nominal_k = min((abs(1e6 / cct_k - 1e6 / centre_k), each) for each, centre_k in _CENTRES_K.items())
    return nominal_k if apart <= _BIN_MIREDS else int(round(1e6 / (_BIN_MIREDS * round(1e6 / cct_k / _BIN_MIREDS)), -2))


def rank(model: Model, rows: list[dict[str, Any]]) -> None:
    """Each score is against a reference of the lamp's own CCT, so lamps of other whites cannot be compared."""
    counts: dict[int, int] = {}
    for row in sorted(
        (row for row in rows if row["score"] is not None), key=lambda row: -float(model.merit(row["score"]))
    ):
        row["rank"] = counts[row["group_k"]] = counts.get(row["group_k"], 0) + 1
