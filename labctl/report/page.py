"""Gathers a study's runs, or a fit of anyone's tables, into the report and its parts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.fit import Fit
from ..analysis.pool import all_ratings, choose_sessions, sessions_to_analyse
from ..analysis.ranking import group_k
from ..analysis.ratings import Ratings
from ..analysis.semantic import study as of_samples
from ..analysis.semantic.fit import SemanticFit
from ..analysis.study import fit_sessions
from ..errors import InputError
from ..files import replacing
from ..formats.tables import write_table
from ..light.metrics import metrics
from ..records.ledger import Ledger
from ..records.revisions import Calibration, Design
from ..records.runfolder import REPORT_FILE, REPORT_PARTS_FOLDER, SWEEP_PLOT_FILE, output_path, run_folders, start_of
from ..records.runs import Run, read_runs
from ..spectrum import GRID_NM
from ..study.folder import Setup
from ..study.rig import RoomLight
from . import canvas, conduct, figures, lamps, semantic, tables, vectors
from .document import embedded, parts_beside, rendered
from .ratings import Rated
from .tables import Rows

_MOST_SWEEPS = 20


@dataclass
class _Page:
    name: str
    simulated: bool
    formats: tuple[str, ...]
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)
    images: dict[str, bytes] = field(default_factory=dict)
    """By file name."""

    def draw(self, drawn: Iterable[tuple[str, Figure]]) -> None:
        for name, figure in drawn:
            self.images |= {f"{name}.{kind}": canvas.rendered(figure, kind, self.simulated) for kind in self.formats}

    def draw_vectors(self, names: list[str], spectra: Any) -> None:
        self.draw((f"colour-vectors-{n}", figure) for n, figure in enumerate(vectors.pages(names, spectra), 1))

    def add_ratings(self, rated: Rated) -> None:
        self.draw(rated.figures())
        self.tables |= tables.of_ratings(rated)
        self.facts["fit"] = rated.fit

    def add_semantic(self, fit: SemanticFit) -> None:
        self.draw(semantic.figures(fit))
        self.tables |= semantic.tables(fit)
        self.facts |= {"semantic": fit, "most_drawn": semantic.MOST_DRAWN}

    def write(self, path: Path, parts: Path) -> None:
        facts = dict.fromkeys(["fit", "study", "calibration", "sweeps", "sessions", "semantic"]) | self.facts
        svgs = {name[:-4]: embedded("svg+xml", image) for name, image in self.images.items() if name.endswith(".svg")}
        facts |= {"name": self.name, "simulated": self.simulated, "tables": self.tables, "parts": parts.name}
        page = rendered("report.html", facts | {"figures": svgs})
        parts.mkdir(parents=True, exist_ok=True)
        written = {*self.images, *(f"{name}.csv" for name, rows in self.tables.items() if rows)}
        for name, image in self.images.items():
            (parts / name).write_bytes(image)
        for name, rows in self.tables.items():
            if rows:
                write_table(
                    parts / f"{name}.csv", [*rows[0], "simulated"], ([*r.values(), self.simulated] for r in rows)
                )
        for stale in (file for file in parts.iterdir() if file.name not in written and _is_ours(file)):
            stale.unlink()
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")


def _is_ours(file: Path) -> bool:
    return file.suffix in (".svg", ".pdf", ".csv") and re.sub(r"(?<=^colour-vectors)-\d$", "", file.stem) in _PARTS


_PARTS = {"spectra", "targets", "plane", "colour-vectors", "ratings", "observers", "loadings", "predicted", "models"}
_PARTS |= {"conduct", "test-lamp", "reference-lamp", "lights", "conditions", "exhibits", "reliability", "widths"}
_PARTS |= {"sessions", "interventions", "shown-samples", *semantic.PARTS}


def _formats(pdf: bool) -> tuple[str, ...]:
    return ("svg", "pdf") if pdf else ("svg",)


def write_report(setup: Setup, *, pdf: bool = False) -> tuple[Path, Fit | SemanticFit | None]:
    """It shows as much as there is: the calibration, sweeps, tuned lights and ratings."""
    if setup.study.stimuli:
        return _write_of_samples(setup, pdf)
    simulated, runs, ledger = setup.rig.simulated, read_runs(setup.folder), Ledger(setup)
    sessions, left_out = choose_sessions(runs, simulated, setup.study.analysis.exclude)
    lit = sessions or [run for run in runs if run.attrs["simulated"] == simulated and "lights/test" in run.tables]
    # The calibration that the lights were tuned on or, before that, the latest.
    calibration = ledger.latest(Calibration, lambda each: not lit or each.id == lit[-1].attrs["calibration_id"])
    page = _Page(setup.study.name, simulated, _formats(pdf), {"sweeps": _sweeps(setup), "calibration": calibration})
    if not (lit or calibration or page.facts["sweeps"]):
        raise InputError("There is nothing to report yet. `labctl check` names the next step.")
    fit = fit_sessions(setup, sessions, left_out) if sessions else None
    with canvas.style():
        if calibration:
            page.draw((f"{name}-lamp", lamps.calibration(lamp)) for name, lamp in calibration.lamps.items())
            page.facts["is_stale"] = calibration.stamp != ledger.stamp
        if lit:
            _add_lights(page, lit[-1], ledger)
        if fit:
            whites_k = {row["name"]: row["target_cct_k"] for row in page.tables["lights"]}
            page.add_ratings(Rated(fit, fit.material, np.array([whites_k[name] for name in fit.scores])))
            _add_sessions(page, sessions, fit.material.ratings)
    page.write(path := output_path(setup, REPORT_FILE), output_path(setup, REPORT_PARTS_FOLDER))
    return path, fit


def _write_of_samples(setup: Setup, pdf: bool) -> tuple[Path, SemanticFit]:
    sessions, left_out = sessions_to_analyse(setup)
    page, fit = (
        _Page(setup.study.name, setup.rig.simulated, _formats(pdf)),
        of_samples.fit_sessions(setup, sessions, left_out),
    )
    with canvas.style():
        page.add_semantic(fit)
        _add_sessions(page, sessions, all_ratings(sessions))
    page.tables["shown-samples"] = tables.rows_of(sessions[0].tables["shown_samples"])
    screens = [row for run in sessions for row in tables.rows_of(run.tables.get("displays", {}))]
    lights = [run.tables["lights/test"] for run in sessions if "lights/test" in run.tables]
    page.facts |= {
        "study": sessions[-1].study,
        "stimuli": len(sessions[0].tables["stimuli"]["condition"]),
        "displays": sorted({"{width_px} x {height_px}, {gamut}".format(**row) for row in screens}),
        "viewing_lights": [{key: light[key][-1] for key in ("cct_k", "lux", "rf")} for light in lights],
    }
    page.write(path := output_path(setup, REPORT_FILE), output_path(setup, REPORT_PARTS_FOLDER))
    return path, fit


def _add_lights(page: _Page, run: Run, ledger: Ledger) -> None:
    design, test = ledger.latest(Design, lambda each: each.id == run.attrs["design_id"]), tables.last_tuned(run, "test")
    conditions = {name: column[test["role"] == "condition"] for name, column in test.items() if name != "wavelength_nm"}
    page.draw(
        [
            ("spectra", figures.spectra(conditions, tables.last_tuned(run, "reference"))),
            ("targets", figures.target_against_measured(conditions, run.study["tolerance"])),
            ("plane", figures.rf_rg_plane(conditions, design.regions if design else {})),
        ]
    )
    page.draw_vectors(conditions["name"].tolist(), conditions["irradiance"])
    page.tables["lights"] = tables.lights(run)
    page.facts |= {"study": run.study, "rig": run.rig, "tuning": run.attrs.get("tuning_id", run.attrs["run"])}


def _add_sessions(page: _Page, sessions: list[Run], ratings: Ratings) -> None:
    page.draw([("conduct", conduct.figure(sessions, ratings))])
    page.tables |= {
        "sessions": [*map(conduct.session_row, sessions)],
        "interventions": [*conduct.interventions(sessions)],
    }
    late_ms, plan = conduct.lateness_ms(sessions), sessions[-1].tables["schedule"]
    planned = (plan["kind"] == "trial") & (plan["again_of"] == 0)
    page.facts |= {
        "sessions": page.tables["sessions"],
        "room_lights": [RoomLight(**light) for light in sessions[-1].rig["room_lights"]],
        "screening": conduct.screening(sessions),
        "lateness_ms": np.percentile(late_ms, [50, 99]).tolist() if late_ms.size else None,
        "each": {name: len(set(plan[name][planned])) for name in ("condition", "exhibit")},
    }


def _sweeps(setup: Setup) -> dict[str, str]:
    """The latest sweeps' plots, by run."""
    runs = [run for run in run_folders(setup.folder) if (run / SWEEP_PLOT_FILE).exists()]
    runs = [run for run in runs if (start := start_of(run)) and start.stamp.simulated == setup.rig.simulated]
    return {run.name: embedded("png", (run / SWEEP_PLOT_FILE).read_bytes()) for run in runs[-_MOST_SWEEPS:]}


def write_semantic_report(fit: SemanticFit, path: Path, *, pdf: bool = False) -> None:
    parts, page = parts_beside(path), _Page(path.stem, fit.simulated, _formats(pdf))
    with canvas.style():
        page.add_semantic(fit)
    page.write(path, parts)


def write_fit_report(fit: Fit, path: Path, *, pdf: bool = False) -> None:
    parts, page, spectra = parts_beside(path), _Page(path.stem, fit.simulated, _formats(pdf)), fit.material.spectra
    cct_k = np.nan_to_num(metrics(GRID_NM, spectra, None).cct_k)
    groups = np.array([group_k(each) if each else 0 for each in cct_k])
    whites_k = [round(cct_k[groups == each].mean(), -1) for each in groups]
    with canvas.style():
        page.draw_vectors([*fit.scores], spectra)
        page.add_ratings(Rated(fit, fit.material, np.array(whites_k)))
    page.write(path, parts)
