"""Gathers a study's runs, fit and figures into the report."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from ..analysis import validation
from ..analysis.fit import Fit, fit_sessions, output_path
from ..analysis.pool import answered, choose_sessions, pool
from ..errors import InputError
from ..files import replacing
from ..instruments import CABINETS
from ..records.runs import Run, read_runs
from ..study.folder import Setup
from ..version import __version__
from . import figures

MODEL_TITLES = {
    "paper": "The paper's: PCA and a 5-10-1 network",
    "default": "labctl's default: a Gaussian process",
    "rf": "Baseline: a straight line in Rf",
    "constant": "Baseline: the mean",
}


def write_report(setup: Setup) -> tuple[Path, Fit | None]:
    """Before the first session, the report shows the lights alone."""
    simulated, runs = setup.rig.simulated, read_runs(setup.folder)
    sessions, left_out = choose_sessions(runs, simulated)
    lit = sessions or [run for run in runs if run.attrs["simulated"] == simulated and "lights/test" in run.tables]
    if not lit:
        raise InputError("There is nothing to report before the lights are tuned. `labctl check` names the next step.")
    fit = fit_sessions(setup, sessions, left_out) if sessions else None
    latest = lit[-1]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("labctl.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html").render(
        name=setup.study.name,
        simulated=simulated,
        study=latest.study,
        tuning=latest.attrs.get("tuning_id", latest.attrs["run"]),
        lights=_lights(latest),
        sessions=[_session(run) for run in sessions],
        fit=fit,
        figures=_figures(latest, sessions, fit),
        model_titles=MODEL_TITLES,
        validation=validation,
        version=__version__,
        written=datetime.now(UTC),
    )
    path = output_path(setup, "report.html")
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path, fit


def _figures(latest: Run, sessions: list[Run], fit: Fit | None) -> dict[str, str]:
    test, scale = latest.tables["lights/test"], latest.study["scale"]
    conditions = {name: column[test["role"] == "condition"] for name, column in test.items() if name != "wavelength_nm"}
    with figures.style():
        drawn = {
            "spectra": figures.spectra(conditions, latest.tables["lights/reference"]),
            "targets": figures.target_against_measured(conditions, latest.study["tolerance"]),
            "plane": figures.rf_rg_plane(conditions),
        }
        if fit:
            drawn["ratings"] = figures.ratings(conditions, pool(sessions), fit, scale)
        if fit and fit.models:
            titles = {name: title for name, title in MODEL_TITLES.items() if name != "constant"}
            drawn["predicted"] = figures.predicted_against_observed(conditions, fit, scale, titles)
        return {name: figures.data_uri(figure, latest.attrs["simulated"]) for name, figure in drawn.items()}


def _lights(run: Run) -> list[dict[str, Any]]:
    return [
        {"cabinet": cabinet} | {name: column[row] for name, column in table.items() if name != "wavelength_nm"}
        for cabinet in CABINETS
        for table in [run.tables[f"lights/{cabinet}"]]
        for row in range(len(table["name"]))
    ]


def _session(run: Run) -> dict[str, Any]:
    phases = run.tables["phases"]
    return run.attrs | {
        "ratings": answered(run).sum(),
        "missed": run.tables["trials"]["scored"].sum() - answered(run).sum(),
        "late": phases["late"].sum(),
    }
