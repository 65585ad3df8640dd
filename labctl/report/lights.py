"""The report's parts on a study's light: its tuned conditions, the lamps' calibration, and any sweeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..analysis.selection import Selection
from ..instruments import CABINETS
from ..light.targets import HEADLINE
from ..records.columns import Table, rows_of
from ..records.inventory import take_inventory
from ..records.ledger import Ledger
from ..records.revisions import Calibration, Design
from ..records.runfolder import SWEEP_PLOT_FILE
from ..records.runs import Run
from ..study.folder import Setup
from ..trials.trial import PLANCKIAN
from . import lamps, light_figures, vectors
from .builder import Page, Rows
from .document import embedded

PARTS = {"spectra", "targets", "plane", "lights", "calibration", "test-lamp", "reference-lamp", vectors.PART}
_MOST_SWEEPS = 20
_COLUMNS = [
    *("name", "role"),
    *(column for name in HEADLINE for column in (f"target_{name}", name, f"{name}_uncertainty")),
    *("standard_rg", "red_shift", "tint_uv", "measurement_id", "problem"),
]


class TunedLights:
    """The lights of a session or of a tuning, as they were last tuned."""

    def __init__(self, run: Run, ledger: Ledger) -> None:
        self.run = run
        self.design = ledger.latest(Design, lambda each: each.id == run.attrs["design_id"])
        self._tables = {
            name: _last_tuned(run.tables[f"lights/{name}"]) for name in CABINETS if f"lights/{name}" in run.tables
        }

    @cached_property
    def rows(self) -> Rows:
        """A row for each light, with its target, its measured values and their uncertainties."""
        return [row | {"cabinet": name} for name, table in self._tables.items() for row in rows_of(table, _COLUMNS)]

    @cached_property
    def conditions(self) -> Table:
        """The conditions' columns, with the CCT that each is grouped by."""
        test = self._tables["test"]
        conditions = {name: column[test["role"] == "condition"] for name, column in test.items()}
        aims_k = {row["name"]: row["target_cct_k"] for row in self.rows}
        # A listed spectrum has a white of its own, and belongs with its Planckian.
        whites = conditions["partner" if self.run.study["trial"]["against"] == PLANCKIAN else "name"]
        nominal_k = light_figures.nominal_whites_k([aims_k[name] for name in whites], conditions["cct_k"])
        return conditions | {"nominal_cct_k": nominal_k}

    def add_findings(self, page: Page) -> None:
        """Say how many lights met their targets, and name those that did not."""
        failed = [row for row in self.rows if row["problem"]]
        page.headline.append((f"{len(self.rows) - len(failed)} of {len(self.rows)}", "lights in tolerance"))
        page.warnings[:0] = ["{name} ({cabinet} lamp): {problem}".format(**row) for row in failed]

    def add_figures(self, page: Page) -> None:
        """Add the conditions' spectra, their errors and their colour rendition."""
        study = self.run.study
        conditions = self.conditions
        regions = self.design.regions if self.design else {}
        planckians = {
            name: spectrum
            for table in self._tables.values()
            for name, role, spectrum in zip(table["name"], table["role"], table["irradiance"], strict=True)
            if role == "reference"
        }
        page.draw([("spectra", light_figures.spectra(conditions, planckians))])
        page.draw([("targets", light_figures.target_against_measured(conditions, study["tolerance"]))])
        if study["lights"] or light_figures.varies_in_rendition(conditions["target_rf"], conditions["target_rg"]):
            page.draw([("plane", light_figures.rf_rg_plane(conditions, regions, with_tint=bool(planckians)))])
        page.add_section(
            "lights.html",
            study=study,
            tuning=self.run.attrs.get("tuning_id", self.run.attrs["run"]),
            count=len(conditions["name"]),
            most_drawn=light_figures.MOST_SPECTRA,
            holds_rg=np.isfinite(conditions["target_rg"]).any(),
            has_regions=bool(regions),
        )
        vectors.add(page, conditions["name"].tolist(), conditions["irradiance"])

    def add_table(self, page: Page, scores: Mapping[str, float]) -> None:
        page.add_rows("lights", self.rows)
        numbers = {name: number for number, name in enumerate(self.conditions["name"], 1)}
        page.add_section("light_table.html", study=self.run.study, scores=scores, numbers=numbers)


@dataclass(frozen=True)
class LightRecords:
    """All that a study has on its light so far."""

    tuned: TunedLights | None
    calibration: Calibration | None
    is_stale: bool
    """Whether the rig has changed since that calibration."""
    sweeps: dict[str, str]

    @classmethod
    def of(cls, setup: Setup, selection: Selection) -> Self:
        """Find the lights of the last session, or else of the last tuning, with the calibration that they rest on."""
        ledger = Ledger(setup)
        run = next((run for run in reversed(selection.sessions or selection.runs) if "lights/test" in run.tables), None)
        tuned = TunedLights(run, ledger) if run and "condition" in run.tables["lights/test"]["role"] else None
        calibration = ledger.latest(Calibration, lambda each: run is None or each.id == run.attrs["calibration_id"])
        return cls(tuned, calibration, bool(calibration and calibration.stamp != ledger.stamp), _sweep_plots(setup))

    @property
    def is_empty(self) -> bool:
        return not (self.tuned or self.calibration or self.sweeps)

    def add(self, page: Page, scores: Mapping[str, float]) -> None:
        """Add a section for each kind of record, and last the table of lights with their scores."""
        if self.tuned:
            self.tuned.add_figures(page)
        if self.calibration:
            _add_calibration(page, self.calibration, self.is_stale)
        if self.sweeps:
            page.add_section("sweeps.html", sweeps=self.sweeps)
        if self.tuned:
            self.tuned.add_table(page, scores)


def _last_tuned(table: Table) -> Table:
    """Keep each light's last row, since a resumed session may hold more than one tuning."""
    rows = list({name: row for row, name in enumerate(table["name"])}.values())
    return {name: column[rows] for name, column in table.items() if name != "wavelength_nm"}


def _add_calibration(page: Page, calibration: Calibration, is_stale: bool) -> None:
    """Add each lamp's channels, and the errors of its model."""
    page.draw((f"{name}-lamp", lamps.calibration(lamp)) for name, lamp in calibration.lamps.items())
    rows = []
    for name, lamp in calibration.lamps.items():
        held_out = "held-out levels" if lamp.imported else "held-out whites"
        checks = {"additivity, at measured levels": lamp.additivity, held_out: lamp.held_out}
        rows += [{"lamp": name, "check": check, **errors} for check, errors in checks.items() if errors]
    page.add_rows("calibration", rows)
    page.add_section("calibration.html", calibration=calibration, is_stale=is_stale)


def _sweep_plots(setup: Setup) -> dict[str, str]:
    """Give the latest sweeps' plots, by run, ready to embed."""
    runs = take_inventory(setup.folder).of_kind(setup.rig.simulated)
    drawn = [run for run in runs if (run.folder / SWEEP_PLOT_FILE).exists()]
    return {run.name: embedded("png", (run.folder / SWEEP_PLOT_FILE).read_bytes()) for run in drawn[-_MOST_SWEEPS:]}
