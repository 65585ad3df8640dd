"""Runs as tidy columns, which exports and data frames share."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.spectra import Spectra
from ...light.targets import SHIFT
from ...records.columns import Table, rows_of
from ...records.inventory import Inventory
from ...records.provenance import setup_for_results
from ...records.runs import Run
from ...settings import read_toml
from ...spectrum import GRID_NM
from ...study.config import study_model
from ...study.folder import STUDY_FILE, read_rig, read_setup
from ..pool import (
    check_poolable,
    condition_spectra,
    counted_mask,
    first_spellings,
    is_of_samples,
)
from ..selection import Selection, ratings_left_out, select
from .joined_trials import Row, joined_trials, trial_columns

_SPECTRAL = ("irradiance", "radiance", "reflectance")
_NOT_COLUMNS = ("wavelength_nm", "raw", "raw_wavelength_nm", "room_irradiance", "fixed_irradiance")


class SelectionTables(Selection):
    """A selection of runs, as rows and spectra."""

    @property
    def trial_columns(self) -> list[str]:
        """The columns of `trials`. The last is `left_out`, which `ratings` lacks."""
        return trial_columns(self._rated_runs)

    @property
    def _rated_runs(self) -> list[Run]:
        return [run for run in self.runs if "trials" in run.tables]

    def observers(self) -> dict[str, str]:
        """Name each rated run's observer. The sessions that count go first, so that each is spelt as in the fit."""
        runs = [*self.sessions, *self._rated_runs]
        return {run.attrs["run"]: observer for run, observer in zip(runs, first_spellings(runs), strict=True)}

    def trials(self) -> list[Row]:
        """List each question that was put. `left_out` is empty where its answer counts."""
        columns = self.trial_columns
        observers = self.observers()
        rows = []
        for run in self._rated_runs:
            name = run.attrs["run"]
            for row in joined_trials(run):
                row["observer"] = observers[name]
                row["left_out"] = row["left_out"] or self.left_out.get(name, "")
                rows.append({key: row.get(key, np.nan) for key in columns})
        return rows

    def ratings(self) -> list[Row]:
        """List the ratings and choices that `labctl fit` uses, and refuse them where it refuses to pool them."""
        check_poolable(self.sessions)
        rows = []
        for row in self.trials():
            reason = row.pop("left_out")
            if not reason:
                rows.append(row)
        return rows

    def conditions(self) -> list[Spectra]:
        """Average each rated condition's measured light over the trials that showed it."""
        if not self.sessions or is_of_samples(self.sessions[0]):
            return []
        check_poolable(self.sessions)
        spectra = condition_spectra(self.sessions)
        return [
            Spectra([*spectra], GRID_NM, np.array([*spectra.values()]), kind="irradiance", simulated=self.simulated)
        ]

    def reflectances(self) -> list[Spectra]:
        """List each reading of a sample, as a batch of its own."""
        return [each for run in self.runs if "samples" in run.tables for each in _reflectances(run)]


def of_study(inventory: Inventory, runs: Sequence[Run]) -> SelectionTables:
    """Select the simulated runs if the rig is simulated, or else the real ones. runs/ alone goes by its last run."""
    folder = inventory.study
    simulated = bool(runs and runs[-1].attrs["simulated"])
    with suppress(InputError):  # each is surer than the last, and needs more of the study's files
        simulated = read_rig(folder).simulated
        simulated = setup_for_results(read_setup(folder), inventory).rig.simulated
    study = None
    if (folder / STUDY_FILE).exists():
        study, _ = read_toml(folder / STUDY_FILE, study_model())
    return SelectionTables(**vars(select(inventory, runs, simulated, study)))


def of_run(run: Run) -> SelectionTables:
    """Select one run. One that is asked for by name counts, even if it is a pilot."""
    rated = [run] if "trials" in run.tables else []
    sessions = [each for each in rated if counted_mask(each).any()]
    return SelectionTables(run.attrs["simulated"], [run], sessions, left_out={}, notes=list(ratings_left_out(rated)))


def _reflectances(run: Run) -> Iterator[Spectra]:
    """Yield each sample's reading, on the wavelengths that it has."""
    table = run.tables["samples"]
    for row, values in zip(rows_of(table, ["name", "specular", "aperture", "uv"]), table["reflectance"], strict=True):
        name = row.pop("name")
        is_measured = np.isfinite(values)
        yield Spectra(
            [name],
            table["wavelength_nm"][is_measured],
            values[None, is_measured],
            kind="reflectance",
            simulated=run.attrs["simulated"],
            conditions=row,
        )


def spectra_of(run: Run) -> list[Spectra]:
    """Give a session's rated conditions, a sweep's points, or any other run's raw readings."""
    simulated = run.attrs["simulated"]
    if "trials" in run.tables:
        return of_run(run).conditions()
    if table := run.tables.get("sweep"):
        names = _sweep_point_names(table)
        return [Spectra(names, table["wavelength_nm"], table["irradiance"], kind="irradiance", simulated=simulated)]
    if table := run.tables.get("readings"):
        readings = rows_of(table, ["cabinet", "purpose"])
        names = [f"{number} {row['cabinet']} {row['purpose']}" for number, row in enumerate(readings)]
        kind: Any = "radiance" if "radiance" in table else "irradiance"
        return [Spectra(names, table["wavelength_nm"], table[kind], kind=kind, simulated=simulated)]
    return []


def _sweep_point_names(table: Table) -> list[str]:
    has_repeats = table["repeat"].any()
    names = []
    for row in rows_of(table, ["name", "point", "repeat"]):
        name = row["name"] or f"point {row['point']}"
        if has_repeats:
            name += f", repeat {row['repeat']}"
        names.append(name)
    return names


def flattened(table: Table) -> Table:
    """Give a table a column for each channel, hue bin and wavelength, named as in other tables."""
    columns = Table()
    spectral = Table()
    for name, values in table.items():
        if name in _NOT_COLUMNS:
            continue
        if name in _SPECTRAL:
            spectral = dict(zip((f"{nm:.10g}" for nm in table["wavelength_nm"]), values.T, strict=True))
        elif name == "lab":
            columns |= dict(zip("Lab", values.T, strict=True))
        elif values.ndim == 2:
            stem = SHIFT if name == "chroma_shift" else f"{name.removesuffix('s')}_"
            columns |= {f"{stem}{number}": each for number, each in enumerate(values.T, 1)}
        else:
            columns[name] = values
    return columns | spectral
