"""The report's tables, as rows for its page and for CSV."""

from collections.abc import Iterator
from typing import Any

from ..analysis.features import SAMPLED_NM, Components
from ..instruments import CABINETS
from ..light.targets import HEADLINE, SHIFT
from ..records.runs import Run, Table
from .ratings import RatingFigures

Rows = list[dict[str, Any]]


def rows_of(table: Table) -> Rows:
    columns = {name: column.tolist() for name, column in table.items() if name != "lab"}
    columns |= dict(zip("Lab", table["lab"].T.tolist(), strict=True)) if "lab" in table else {}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def last_tuned(run: Run, cabinet: str) -> Table:
    """A resumed session may hold the lights of more than one tuning."""
    table = run.tables[f"lights/{cabinet}"]
    count = len(set(table["name"]))
    return {name: column if name == "wavelength_nm" else column[-count:] for name, column in table.items()}


def lights(run: Run) -> Rows:
    keys = ["name", "role", *(form.format(name) for name in HEADLINE for form in ("target_{}", "{}", "{}_uncertainty"))]
    keys += ["standard_rg", "red_shift", "tint_uv", "measurement_id", "problem"]
    return [
        dict(zip(keys, cells, strict=True)) | {"cabinet": cabinet}
        for cabinet in CABINETS
        for cells in zip(*(last_tuned(run, cabinet)[key].tolist() for key in keys), strict=True)
    ]


def of_ratings(rated: RatingFigures) -> Iterator[tuple[str, Rows]]:
    fit = rated.fit
    yield (
        "conditions",
        [
            each.model_dump()
            | {f"held_out_{name}": model.predicted[row] for name, model in fit.models.items()}
            | {key: light[key] for key in ("cct_k", "duv", "rf", "rg")}
            | {f"{SHIFT}{hue}": shift for hue, shift in enumerate(light["chroma_shift"] or [None] * 16, 1)}
            | {f"rhs_h{hue}": shift for hue, shift in enumerate(light["hue_shift"] or [None] * 16, 1)}
            for row, (each, light) in enumerate(zip(fit.by_condition, rated.lights.rows(), strict=True))
        ],
    )
    yield "observers", [each.model_dump() for each in fit.by_observer]
    yield "exhibits", [each.model_dump() for each in fit.exhibit_pairs]
    yield "reliability", [{key: value for key, value in fit if isinstance(value, float)}]
    yield "models", [{"name": name} | each.model_dump(exclude={"predicted"}) for name, each in fit.models.items()]
    yield "widths", [{"hidden_units": width, "rmse": rmse} for width, rmse in fit.widths.items()]
    if fit.models:
        loadings = Components.of(rated.material.spectra).loadings.T.tolist()
        yield (
            "loadings",
            [
                {"wavelength_nm": nm} | {f"pc{number}": each for number, each in enumerate(row, 1)}
                for nm, row in zip(SAMPLED_NM.tolist(), loadings, strict=True)
            ],
        )
