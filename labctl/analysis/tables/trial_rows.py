"""Runs as tidy columns, which exports and data frames share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.spectra import Spectra
from ...instruments import CABINETS
from ...light.targets import HEADLINE, SHIFT
from ...records.columns import Table
from ...records.inventory import Inventory
from ...records.provenance import setup_for_results
from ...records.runs import Run
from ...settings import read_toml
from ...spectrum import GRID_NM
from ...study.config import study_model
from ...study.folder import STUDY_FILE, read_rig, read_setup
from ...study.stimuli import JOINER
from ..pool import (
    check_poolable,
    condition_spectra,
    counted_mask,
    doubts_of,
    first_spellings,
    is_of_samples,
    scales_of,
    unswapped_ratings,
)
from ..selection import Selection, ratings_left_out, select

Row = dict[str, Any]
_MEASURED = {"cct_k": "cct_k", "duv": "duv", "lux": "lux", "rf": "rf", "rg": "standard_rg", "red_shift": "red_shift"}
"""A column, and where /lights has it. The Rg that tuning holds has its hue bins fixed, and this one is TM-30's."""
_TARGETS = [f"target_{name}" for name in HEADLINE]
TRIAL_COLUMNS = [
    "run",
    "observer",
    "visit",
    "trial",
    "block",
    "kind",
    "exhibit",
    "condition",
    "rating",
    "response_s",
    "swapped",
    "source",
    "scale_low",
    "scale_high",
    *_MEASURED,
    *_TARGETS,
    *(f"reference_{name}" for name in _MEASURED),
    "test_measurement_id",
    "reference_measurement_id",
    "simulated",
    "left_out",
]
SAMPLE_TRIAL_COLUMNS = [
    "run",
    "observer",
    "visit",
    "trial",
    "block",
    "showing",
    "kind",
    "condition",
    "first",
    "second",
    "roles",
    "scale",
    "rating",
    "response_s",
    "swapped",
    "source",
    "scale_low",
    "scale_high",
    "simulated",
    "left_out",
]
_SPECTRAL = ("irradiance", "radiance", "reflectance")
_NOT_COLUMNS = ("wavelength_nm", "raw", "raw_wavelength_nm", "room_irradiance")


class SelectionTables(Selection):
    """A selection of runs, as rows and spectra."""

    @property
    def trial_columns(self) -> list[str]:
        """The columns of `trials`. The last is `left_out`, which `ratings` lacks."""
        return SAMPLE_TRIAL_COLUMNS if any(map(is_of_samples, self.runs)) else TRIAL_COLUMNS

    def trials(self) -> list[Row]:
        """List each trial that reached its rating window. `left_out` is empty where its rating counts."""
        runs = [run for run in self.runs if "trials" in run.tables]
        # The sessions that count go first, so that each observer is spelt as in the fit.
        observers = first_spellings([*self.sessions, *runs])[len(self.sessions) :]
        return [
            row | {"observer": observer}
            for run, observer in zip(runs, observers, strict=True)
            for row in _trials(run, self.left_out.get(run.attrs["run"], ""))
        ]

    def ratings(self) -> list[Row]:
        """List the ratings that `labctl fit` uses, and refuse them where it refuses to pool them."""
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
    settings = None
    if (folder / STUDY_FILE).exists():
        study, _ = read_toml(folder / STUDY_FILE, study_model())
        settings = study.analysis
    return SelectionTables(**vars(select(inventory, runs, simulated, settings)))


def of_run(run: Run) -> SelectionTables:
    """Select one run. One that is asked for by name counts, even if it is a pilot."""
    rated = [run] if "trials" in run.tables else []
    sessions = [each for each in rated if counted_mask(each).any()]
    return SelectionTables(run.attrs["simulated"], [run], sessions, left_out={}, notes=list(ratings_left_out(rated)))


def _rows(table: Table, keys: Sequence[str]) -> list[Row]:
    columns = [table[key].tolist() for key in keys]
    return [dict(zip(keys, values, strict=True)) for values in zip(*columns, strict=True)]


def _trials(run: Run, run_left_out: str) -> Iterator[Row]:
    """Yield a session's trials, each with what was shown. `run_left_out` is why the whole run does not count."""
    about_run = {key: run.attrs[key] for key in ("run", "observer", "visit", "simulated")}
    table = run.tables["trials"] | {"doubt": doubts_of(run), "rating": unswapped_ratings(run)}
    trials = _rows(table, list(table))
    if is_of_samples(run):
        rows = _with_samples(run, trials)
        columns = SAMPLE_TRIAL_COLUMNS
    else:
        rows = _with_lights(run, trials)
        columns = TRIAL_COLUMNS
    for row in rows:
        row |= about_run
        row["left_out"] = _why_trial_left_out(row) or run_left_out
        yield {key: row[key] for key in columns}


def _why_trial_left_out(trial: Row) -> str:
    if trial["doubt"]:
        return "in doubt"
    if trial["voided"]:
        return "voided"
    if math.isnan(trial["rating"]):
        return "missed"
    if not trial["scored"]:
        return str(trial["kind"])
    return ""


def _with_lights(run: Run, trials: list[Row]) -> Iterator[Row]:
    """Add to each trial its test light's targets, both lights as measured, and the scale's ends."""
    lights = {}
    for cabinet in CABINETS:
        for light in _rows(run.tables[f"lights/{cabinet}"], ["measurement_id", *_MEASURED.values(), *_TARGETS]):
            lights[light["measurement_id"]] = light
    scale = run.study["scale"]
    for trial in trials:
        test = lights[trial["test_measurement_id"]]
        reference = lights[trial["reference_measurement_id"]]
        row = trial | {key: test[key] for key in _TARGETS}
        for name, key in _MEASURED.items():
            row[name] = test[key]
            row[f"reference_{name}"] = reference[key]
        yield row | {"scale_low": scale["low"], "scale_high": scale["high"]}


def _with_samples(run: Run, trials: list[Row]) -> Iterator[Row]:
    """Add to each trial its one or two samples, their roles, and its scale's ends."""
    ends = {name: {"scale_low": scale.low, "scale_high": scale.high} for name, scale in scales_of(run).items()}
    stimuli = {row["condition"]: row for row in _rows(run.tables["stimuli"], ["condition", "first", "second"])}
    roles = {"roles": JOINER.join(run.study["stimuli"]["roles"] or [])}
    for trial in trials:
        yield trial | stimuli[trial["condition"]] | ends[trial["scale"]] | roles


def _reflectances(run: Run) -> Iterator[Spectra]:
    """Yield each sample's reading, on the wavelengths that it has."""
    table = run.tables["samples"]
    for row, values in zip(_rows(table, ["name", "specular", "aperture", "uv"]), table["reflectance"], strict=True):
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
        readings = _rows(table, ["cabinet", "purpose"])
        names = [f"{number} {row['cabinet']} {row['purpose']}" for number, row in enumerate(readings)]
        kind: Any = "radiance" if "radiance" in table else "irradiance"
        return [Spectra(names, table["wavelength_nm"], table[kind], kind=kind, simulated=simulated)]
    return []


def _sweep_point_names(table: Table) -> list[str]:
    has_repeats = table["repeat"].any()
    names = []
    for row in _rows(table, ["name", "point", "repeat"]):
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
