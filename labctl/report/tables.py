"""The report's tables, as rows for its page and for CSV."""

from collections.abc import Iterator
from typing import Any

from ..analysis.features import SAMPLED_NM, Components
from ..instruments import CABINETS
from ..light.targets import HEADLINE, SHIFT
from ..records.columns import Table
from ..records.runs import Run
from .ratings import RatingFigures

Rows = list[dict[str, Any]]
_HUE_BINS = 16


def rows_of(table: Table) -> Rows:
    """Turn a table's columns into rows. A `lab` column becomes `L`, `a` and `b`."""
    columns = {name: column.tolist() for name, column in table.items() if name != "lab"}
    if "lab" in table:
        columns.update(zip("Lab", table["lab"].T.tolist(), strict=True))
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def last_tuned(run: Run, cabinet: str) -> Table:
    """Give a cabinet's lights as last tuned, since a resumed session may hold more than one tuning."""
    table = run.tables[f"lights/{cabinet}"]
    count = len(set(table["name"]))
    return {name: column if name == "wavelength_nm" else column[-count:] for name, column in table.items()}


def lights(run: Run) -> Rows:
    """Give a row for each tuned light, with its target, its measured values and their uncertainties."""
    keys = ["name", "role"]
    for name in HEADLINE:
        keys += [f"target_{name}", name, f"{name}_uncertainty"]
    keys += ["standard_rg", "red_shift", "tint_uv", "measurement_id", "problem"]
    rows = []
    for cabinet in CABINETS:
        table = last_tuned(run, cabinet)
        rows += [row | {"cabinet": cabinet} for row in rows_of({key: table[key] for key in keys})]
    return rows


def of_ratings(rated: RatingFigures) -> Iterator[tuple[str, Rows]]:
    """Give the tables of a fit, each with its name."""
    fit = rated.fit
    yield "conditions", _conditions(rated)
    yield "observers", [each.model_dump() for each in fit.by_observer]
    yield "exhibits", [each.model_dump() for each in fit.exhibit_pairs]
    yield "reliability", [{key: value for key, value in fit.summary().items() if isinstance(value, float)}]
    yield "models", [{"name": name} | each.model_dump(exclude={"predicted"}) for name, each in fit.models.items()]
    yield "widths", [{"hidden_units": width, "rmse": rmse} for width, rmse in fit.widths.items()]
    if fit.models:
        yield "loadings", _loadings(rated)


def _conditions(rated: RatingFigures) -> Rows:
    """Give each condition's score, each model's held-out prediction of it, and its light's TM-30 values."""
    rows = []
    for index, (condition, light) in enumerate(zip(rated.fit.by_condition, rated.lights.rows(), strict=True)):
        row = condition.model_dump(exclude={"levels"})
        row |= {f"held_out_{name}": model.predicted[index] for name, model in rated.fit.models.items()}
        row |= {key: light[key] for key in ("cct_k", "duv", "rf", "rg")}
        row |= _by_hue_bin(SHIFT, light["chroma_shift"])
        row |= _by_hue_bin("rhs_h", light["hue_shift"])
        rows.append(row)
    return rows


def _by_hue_bin(prefix: str, shifts: list[float | None] | None) -> dict[str, float | None]:
    return {f"{prefix}{hue}": shift for hue, shift in enumerate(shifts or [None] * _HUE_BINS, 1)}


def _loadings(rated: RatingFigures) -> Rows:
    loadings = Components.of(rated.material.spectra).loadings.T.tolist()
    return [
        {"wavelength_nm": nm} | {f"pc{number}": each for number, each in enumerate(row, 1)}
        for nm, row in zip(SAMPLED_NM.tolist(), loadings, strict=True)
    ]
