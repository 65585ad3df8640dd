"""Gathers a study's runs, or a fit of anyone's tables, into the report and its parts."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.answers import several_scales_error
from ..analysis.pool import all_ratings
from ..analysis.ranking import group_k
from ..analysis.ratings import Ratings
from ..analysis.results import Fit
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
_PARTS = {
    *("spectra", "targets", "plane", "colour-vectors", "ratings", "observers", "loadings", "predicted", "models"),
    *("conduct", "test-lamp", "reference-lamp", "lights", "conditions", "exhibits", "reliability", "widths"),
    *("sessions", "interventions", "shown-samples"),
    *semantic.PARTS,
}
"""The names of all the figures and tables that a report may have."""
_OPTIONAL_FACTS = ("fit", "study", "calibration", "sweeps", "sessions", "semantic", "notes")


@dataclass
class _Page:
    """A report in the making: the facts for its template, its tables and its figures."""

    name: str
    simulated: bool
    formats: tuple[str, ...]
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)
    images: dict[str, bytes] = field(default_factory=dict)
    """By file name."""

    def draw(self, drawn: Iterable[tuple[str, Figure]]) -> None:
        """Add each named figure, in each of the page's formats."""
        for name, figure in drawn:
            for kind in self.formats:
                self.images[f"{name}.{kind}"] = canvas.rendered(figure, kind, self.simulated)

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
        """Write the page to `path`, and its figures and tables into the folder `parts`."""
        html = self._html(parts.name)
        self._write_parts(parts)
        with replacing(path) as draft:
            draft.write_text(html, encoding="utf-8")

    def _html(self, parts_name: str) -> str:
        svgs = {
            name.removesuffix(".svg"): embedded("svg+xml", image)
            for name, image in self.images.items()
            if name.endswith(".svg")
        }
        facts = dict.fromkeys(_OPTIONAL_FACTS) | self.facts
        facts |= {"name": self.name, "simulated": self.simulated, "parts": parts_name}
        return rendered("report.html", facts | {"tables": self.tables, "figures": svgs})

    def _write_parts(self, parts: Path) -> None:
        """Write each figure and table as a file, and delete those of an earlier report that this one lacks."""
        parts.mkdir(parents=True, exist_ok=True)
        for name, image in self.images.items():
            (parts / name).write_bytes(image)
        csv_tables = {f"{name}.csv": rows for name, rows in self.tables.items() if rows}
        for name, rows in csv_tables.items():
            cells = ([*row.values(), self.simulated] for row in rows)
            write_table(parts / name, [*rows[0], "simulated"], cells)
        for file in parts.iterdir():
            if _is_ours(file) and file.name not in self.images and file.name not in csv_tables:
                file.unlink()


def _is_ours(file: Path) -> bool:
    """Say whether a file is named like a report's part, and so is not the user's own."""
    stem = re.sub(r"(?<=^colour-vectors)-\d$", "", file.stem)
    return file.suffix in (".svg", ".pdf", ".csv") and stem in _PARTS


def _formats(pdf: bool) -> tuple[str, ...]:
    return ("svg", "pdf") if pdf else ("svg",)


def write_report(setup: Setup, path: Path | None = None, *, pdf: bool = False) -> tuple[Path, Fit | SemanticFit | None]:
    """Write as much as there is: the calibration, sweeps, tuned lights and ratings. `path` is a new file elsewhere."""
    setup, selection = select_in_study(setup)
    if path:
        parts = parts_beside(path)
    else:
        path, parts = _usual_place(setup)
    page = _Page(setup.study.name, selection.simulated, _formats(pdf), {"notes": selection.notes})
    add_study = _add_study_of_samples if setup.study.stimuli else _add_study_of_lights
    fit = add_study(page, setup, selection)
    page.write(path, parts)
    return path, fit


def _usual_place(setup: Setup) -> tuple[Path, Path]:
    """Give the report's path and its parts' folder. For a read-only study they are in a new temporary folder."""
    path = output_path(setup, REPORT_FILE)
    parts = output_path(setup, REPORT_PARTS_FOLDER)
    if is_writable(path.parent):
        return path, parts
    scratch = Path(tempfile.mkdtemp(prefix="labctl-report-"))
    return scratch / path.name, scratch / parts.name


def _add_study_of_lights(page: _Page, setup: Setup, selection: Selection) -> Fit | None:
    """Add each stage that the study has reached, and return the fit if it has ratings."""
    ledger = Ledger(setup)
    sessions = selection.sessions
    runs_with_lights = sessions or [run for run in selection.runs if "lights/test" in run.tables]
    latest = runs_with_lights[-1] if runs_with_lights else None
    calibration = _calibration_of(latest, ledger)
    sweeps = _sweeps(setup)
    if not (latest or calibration or sweeps):
        raise InputError("There is nothing to report yet. `labctl check` names the next step.")
    page.facts |= {"sweeps": sweeps, "calibration": calibration}
    fit = fit_selection(setup, selection) if sessions else None
    with canvas.style():
        if calibration:
            page.draw((f"{name}-lamp", lamps.calibration(lamp)) for name, lamp in calibration.lamps.items())
            page.facts["is_stale"] = calibration.stamp != ledger.stamp
        if latest:
            _add_lights(page, latest, ledger)
        if fit:
            _add_ratings(page, fit, sessions)
    return fit


def _calibration_of(run: Run | None, ledger: Ledger) -> Calibration | None:
    """Find the calibration that a run's lights were tuned on or, with no run, the latest."""
    return ledger.latest(Calibration, lambda each: run is None or each.id == run.attrs["calibration_id"])


def _add_ratings(page: _Page, fit: Fit, sessions: list[Run]) -> None:
    whites_k = _nominal_whites_k(sessions[-1])
    page.add_ratings(RatingFigures(fit, fit.material, np.array([whites_k[name] for name in fit.scores])))
    (rated_scale,) = fit.answers.scales.values()
    _add_sessions(page, sessions, rated_scale.ratings)


def _add_study_of_samples(page: _Page, setup: Setup, selection: Selection) -> SemanticFit:
    """Add the scales' models, the sessions and the samples as they were shown, and return the fit."""
    fit = of_samples.fit_selection(setup, selection)
    sessions = selection.sessions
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
    test = tables.last_tuned(run, "test")
    reference = tables.last_tuned(run, "reference")
    whites_k = dict(zip(reference["name"], reference["target_cct_k"], strict=True))
    return {name: whites_k[partner] for name, partner in zip(test["name"], test["partner"], strict=True)}


def _add_lights(page: _Page, run: Run, ledger: Ledger) -> None:
    """Add a run's tuned lights: their spectra, their errors and their colour rendition."""
    design = ledger.latest(Design, lambda each: each.id == run.attrs["design_id"])
    test = tables.last_tuned(run, "test")
    is_condition = test["role"] == "condition"
    conditions = {name: column[is_condition] for name, column in test.items() if name != "wavelength_nm"}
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
    """Add how the sessions went: their timing, checks and interventions."""
    page.draw([("conduct", conduct.figure(sessions, ratings))])
    page.tables |= {
        "sessions": [*map(conduct.session_row, sessions)],
        "interventions": [*conduct.interventions(sessions)],
    }
    late_ms = conduct.lateness_ms(sessions)
    plan = sessions[-1].tables["schedule"]
    planned = (plan["kind"] == "trial") & (plan["again_of"] == 0)
    page.facts |= {
        "sessions": page.tables["sessions"],
        "room_lights": [RoomLight(**light) for light in sessions[-1].rig["room_lights"]],
        "screening": conduct.screening(sessions),
        "lateness_ms": np.percentile(late_ms, [50, 99]).tolist() if late_ms.size else None,
        "each": {name: len(set(plan[name][planned])) for name in ("condition", "exhibit")},
    }


def _sweeps(setup: Setup) -> dict[str, str]:
    """Give the latest sweeps' plots, by run, ready to embed."""
    plots = {
        run.name: run.folder / SWEEP_PLOT_FILE for run in take_inventory(setup.folder).of_kind(setup.rig.simulated)
    }
    drawn = [name for name, plot in plots.items() if plot.exists()]
    return {name: embedded("png", plots[name].read_bytes()) for name in drawn[-_MOST_SWEEPS:]}


def write_semantic_report(fit: SemanticFit, path: Path, *, pdf: bool = False) -> None:
    """Write the report of a semantic fit that has no study."""
    parts = parts_beside(path)
    page = _Page(path.stem, fit.simulated, _formats(pdf))
    with canvas.style():
        page.add_semantic(fit)
    page.write(path, parts)


def write_fit_report(fit: Fit, path: Path, *, pdf: bool = False) -> None:
    """Write the report of a fit that has no study. Its lights are grouped by their own CCTs."""
    if len(fit.scales) > 1:
        raise several_scales_error([*fit.scales])
    if not (fit.scales and fit.spectral):
        raise InputError("A report of tables needs ratings and their spectra.")
    parts = parts_beside(path)
    page = _Page(path.stem, fit.simulated, _formats(pdf))
    spectra = fit.material.spectra
    cct_k = np.nan_to_num(metrics(GRID_NM, spectra, None).cct_k)
    groups = np.array([group_k(each) if each else 0 for each in cct_k])
    whites_k = [round(cct_k[groups == each].mean(), -1) for each in groups]
    with canvas.style():
        page.draw_vectors([*fit.scores], spectra)
        page.add_ratings(RatingFigures(fit, fit.material, np.array(whites_k)))
    page.write(path, parts)
