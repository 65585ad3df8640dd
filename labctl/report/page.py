"""Gathers a study's runs, or a fit of anyone's tables, into the report and its parts."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.fit import Fit
from ..analysis.pool import all_ratings
from ..analysis.ranking import group_k
from ..analysis.ratings import Ratings
from ..analysis.selection import Selection, select_in_study
from ..analysis.semantic import study as of_samples
from ..analysis.semantic.fit import SemanticFit
from ..analysis.study import fit_selection
from ..errors import InputError
from ..files import is_writable, replacing
from ..formats.tables import write_table
from ..light.metrics import metrics
from ..records.inventory import take_inventory
from ..records.ledger import Ledger
from ..records.revisions import Calibration, Design
from ..records.runfolder import REPORT_FILE, REPORT_PARTS_FOLDER, SWEEP_PLOT_FILE, output_path
from ..records.runs import Run
from ..spectrum import GRID_NM
from ..study.folder import Setup
from ..study.rig import RoomLight
from . import canvas, conduct, figures, lamps, semantic, tables, vectors
from .document import embedded, parts_beside, rendered
from .ratings import RatingFigures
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

    def add_ratings(self, rated: RatingFigures) -> None:
        self.draw(rated.figures())
        self.tables |= tables.of_ratings(rated)
        self.facts["fit"] = rated.fit

    def add_semantic(self, fit: SemanticFit) -> None:
        self.draw(semantic.figures(fit))
        self.tables |= semantic.tables(fit)
        self.facts |= {"semantic": fit, "most_drawn": semantic.MOST_DRAWN}

    def write(self, path: Path, parts: Path) -> None:
        facts = dict.fromkeys(["fit", "study", "calibration", "sweeps", "sessions", "semantic", "notes"]) | self.facts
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


def write_report(setup: Setup, path: Path | None = None, *, pdf: bool = False) -> tuple[Path, Fit | SemanticFit | None]:
    """Write as much as there is: the calibration, sweeps, tuned lights and ratings. `path` is a new file elsewhere."""
    setup, selection = select_in_study(setup)
    path, parts = (path, parts_beside(path)) if path else _usual_place(setup)
    page = _Page(setup.study.name, selection.simulated, _formats(pdf), {"notes": selection.notes})
    fit = _add_samples(page, setup, selection) if setup.study.stimuli else _add_study(page, setup, selection)
    page.write(path, parts)
    return path, fit


def _usual_place(setup: Setup) -> tuple[Path, Path]:
    """Give the report's path and its parts' folder. For a read-only study they are in a new temporary folder."""
    path, parts = output_path(setup, REPORT_FILE), output_path(setup, REPORT_PARTS_FOLDER)
    if is_writable(path.parent):
        return path, parts
    scratch = Path(tempfile.mkdtemp(prefix="labctl-report-"))
    return scratch / path.name, scratch / parts.name


def _add_study(page: _Page, setup: Setup, selection: Selection) -> Fit | None:
    sessions, ledger = selection.sessions, Ledger(setup)
    lit = sessions or [run for run in selection.runs if "lights/test" in run.tables]
    # The calibration that the lights were tuned on or, before that, the latest.
    calibration = ledger.latest(Calibration, lambda each: not lit or each.id == lit[-1].attrs["calibration_id"])
    page.facts |= {"sweeps": _sweeps(setup), "calibration": calibration}
    if not (lit or calibration or page.facts["sweeps"]):
        raise InputError("There is nothing to report yet. `labctl check` names the next step.")
    fit = fit_selection(setup, selection) if sessions else None
    with canvas.style():
        if calibration:
            page.draw((f"{name}-lamp", lamps.calibration(lamp)) for name, lamp in calibration.lamps.items())
            page.facts["is_stale"] = calibration.stamp != ledger.stamp
        if lit:
            _add_lights(page, lit[-1], ledger)
        if fit:
            whites_k = _nominal_whites_k(lit[-1])
            page.add_ratings(RatingFigures(fit, fit.material, np.array([whites_k[name] for name in fit.scores])))
            _add_sessions(page, sessions, fit.material.ratings)
    return fit


def _add_samples(page: _Page, setup: Setup, selection: Selection) -> SemanticFit:
    fit, sessions = of_samples.fit_selection(setup, selection), selection.sessions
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
    return fit


def _nominal_whites_k(run: Run) -> dict[str, float]:
    """Give each test light's group: the CCT of its reference. A listed spectrum's own may differ."""
    test, reference = (tables.last_tuned(run, cabinet) for cabinet in ("test", "reference"))
    whites_k = dict(zip(reference["name"], reference["target_cct_k"], strict=True))
    return {name: whites_k[partner] for name, partner in zip(test["name"], test["partner"], strict=True)}


def _add_lights(page: _Page, run: Run, ledger: Ledger) -> None:
    design, test = ledger.latest(Design, lambda each: each.id == run.attrs["design_id"]), tables.last_tuned(run, "test")
    conditions = {name: column[test["role"] == "condition"] for name, column in test.items() if name != "wavelength_nm"}
    whites_k = _nominal_whites_k(run)
    conditions["nominal_cct_k"] = np.array([whites_k[name] for name in conditions["name"]])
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
    plots = {
        run.name: run.folder / SWEEP_PLOT_FILE for run in take_inventory(setup.folder).of_kind(setup.rig.simulated)
    }
    drawn = [name for name, plot in plots.items() if plot.exists()]
    return {name: embedded("png", plots[name].read_bytes()) for name in drawn[-_MOST_SWEEPS:]}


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
        page.add_ratings(RatingFigures(fit, fit.material, np.array(whites_k)))
    page.write(path, parts)
