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
from ...records.inventory import Inventory
from ...records.provenance import for_results
from ...records.runs import Run, Table
from ...settings import read_toml
from ...spectrum import GRID_NM
from ...study.config import study_model
from ...study.folder import STUDY_FILE, read_rig, read_setup
from ...study.stimuli import JOINER
from ..pool import (
    answered,
    check_poolable,
    doubts_of,
    first_spellings,
    is_of_samples,
    pool,
    scales_of,
    unswapped_ratings,
)
from ..selection import Selection, ratings_left_out, select

Row = dict[str, Any]
_MEASURED = {"cct_k": "cct_k", "duv": "duv", "lux": "lux", "rf": "rf", "rg": "standard_rg", "red_shift": "red_shift"}
"""A column, and where /lights has it. The Rg that tuning holds has its hue bins fixed, and this one is TM-30's."""
_OF_TRIAL = ("trial", "block", "kind", "exhibit", "condition", "rating", "response_s", "swapped", "source")
TRIAL_COLUMNS = [
    *("run", "observer", "visit", *_OF_TRIAL, "scale_low", "scale_high"),
    *_MEASURED,
    *(f"target_{name}" for name in HEADLINE),
    *(f"reference_{name}" for name in _MEASURED),
    *("test_measurement_id", "reference_measurement_id", "simulated", "left_out"),
]
SAMPLE_TRIAL_COLUMNS = [
    *(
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
    ),
    *("rating", "response_s", "swapped", "source", "scale_low", "scale_high", "simulated", "left_out"),
]
_SPECTRAL = ("irradiance", "radiance", "reflectance")
_NOT_COLUMNS = ("wavelength_nm", "raw", "raw_wavelength_nm", "room_irradiance")


class Tables(Selection):
    """A selection of runs, as rows and spectra."""

    @property
    def trial_columns(self) -> list[str]:
        """The last is `left_out`, which ratings lack."""
        return SAMPLE_TRIAL_COLUMNS if any(map(is_of_samples, self.runs)) else TRIAL_COLUMNS

    def trials(self) -> list[Row]:
        """Each one that reached its rating window. `left_out` is empty where its rating counts."""
        runs = [run for run in self.runs if "trials" in run.tables]
        observers = first_spellings([*self.sessions, *runs])[len(self.sessions) :]
        return [
            row | {"observer": observer}
            for run, observer in zip(runs, observers, strict=True)
            for row in _trials(run, self.left_out.get(run.attrs["run"], ""))
        ]

    def ratings(self) -> list[Row]:
        """What `labctl fit` uses, and so they are refused where it refuses to pool them."""
        check_poolable(self.sessions)
        return [row for row in self.trials() if not row.pop("left_out")]

    def conditions(self) -> list[Spectra]:
        """Each rated condition's measured light, averaged over the trials that showed it."""
        if not self.sessions or is_of_samples(self.sessions[0]):
            return []
        pooled = pool(self.sessions)
        return [
            Spectra(pooled.ratings.conditions, GRID_NM, pooled.spectra, kind="irradiance", simulated=self.simulated)
        ]

    def reflectances(self) -> list[Spectra]:
        return [each for run in self.runs if "samples" in run.tables for each in _samples(run)]


def of_study(inventory: Inventory, runs: Sequence[Run]) -> Tables:
    """Select the simulated runs if the rig is simulated, or else the real ones. runs/ alone goes by its last run."""
    folder, settings = inventory.study, None
    simulated = bool(runs and runs[-1].attrs["simulated"])
    with suppress(InputError):
        simulated = read_rig(folder).simulated
        simulated = for_results(read_setup(folder), inventory).rig.simulated
    if (folder / STUDY_FILE).exists():
        settings = read_toml(folder / STUDY_FILE, study_model())[0].analysis
    return Tables(**vars(select(inventory, runs, simulated, settings)))


def of_run(run: Run) -> Tables:
    """Select one run. One that is asked for by name counts, even if it is a pilot."""
    rated = [run] if "trials" in run.tables else []
    sessions = [each for each in rated if answered(each).any()]
    return Tables(run.attrs["simulated"], [run], sessions, {}, [*ratings_left_out(rated)])


def _rows(table: Table, keys: Sequence[str]) -> list[Row]:
    return [dict(zip(keys, row, strict=True)) for row in zip(*(table[key].tolist() for key in keys), strict=True)]


def _trials(run: Run, run_left_out: str) -> Iterator[Row]:
    about = {key: run.attrs[key] for key in ("run", "observer", "visit", "simulated")}
    joined, columns = (_with_samples, SAMPLE_TRIAL_COLUMNS) if is_of_samples(run) else (_with_lights, TRIAL_COLUMNS)
    trials = run.tables["trials"] | {"doubt": doubts_of(run), "rating": unswapped_ratings(run)}
    for row in joined(run, _rows(trials, [*trials])):
        reasons = {"in doubt": row["doubt"], "voided": row["voided"], "missed": math.isnan(row["rating"])}
        reasons[row["kind"]] = not row["scored"]
        row |= about | {"left_out": next((reason for reason, holds in reasons.items() if holds), run_left_out)}
        yield {key: row[key] for key in columns}


def _with_lights(run: Run, trials: list[Row]) -> Iterator[Row]:
    keys, scale = ["measurement_id", *_MEASURED.values(), *(f"target_{n}" for n in HEADLINE)], run.study["scale"]
    lights = {row["measurement_id"]: row for each in CABINETS for row in _rows(run.tables[f"lights/{each}"], keys)}
    for trial in trials:
        test, reference = (lights[trial[f"{role}_measurement_id"]] for role in CABINETS)
        row = trial | {f"target_{name}": test[f"target_{name}"] for name in HEADLINE}
        row |= {name: test[key] for name, key in _MEASURED.items()}
        row |= {f"reference_{name}": reference[key] for name, key in _MEASURED.items()}
        yield row | {"scale_low": scale["low"], "scale_high": scale["high"]}


def _with_samples(run: Run, trials: list[Row]) -> Iterator[Row]:
    ends = {name: {"scale_low": scale.low, "scale_high": scale.high} for name, scale in scales_of(run).items()}
    stimuli = {row["condition"]: row for row in _rows(run.tables["stimuli"], ["condition", "first", "second"])}
    roles = {"roles": JOINER.join(run.study["stimuli"]["roles"] or [])}
    return (trial | stimuli[trial["condition"]] | ends[trial["scale"]] | roles for trial in trials)


def _samples(run: Run) -> Iterator[Spectra]:
    table, simulated = run.tables["samples"], run.attrs["simulated"]
    for row, values in zip(_rows(table, ["name", "specular", "aperture", "uv"]), table["reflectance"], strict=True):
        has, name = np.isfinite(values), row.pop("name")
        at_nm = table["wavelength_nm"][has]
        yield Spectra([name], at_nm, values[None, has], kind="reflectance", simulated=simulated, conditions=row)


def spectra_of(run: Run) -> list[Spectra]:
    """A session's rated conditions, a sweep's points, or any other run's raw readings."""
    simulated = run.attrs["simulated"]
    if "trials" in run.tables:
        return of_run(run).conditions()
    if table := run.tables.get("sweep"):
        has_repeats = table["repeat"].any()
        names = [
            (row["name"] or f"point {row['point']}") + f", repeat {row['repeat']}" * bool(has_repeats)
            for row in _rows(table, ["name", "point", "repeat"])
        ]
        return [Spectra(names, table["wavelength_nm"], table["irradiance"], kind="irradiance", simulated=simulated)]
    if table := run.tables.get("readings"):
        names = [f"{n} {row['cabinet']} {row['purpose']}" for n, row in enumerate(_rows(table, ["cabinet", "purpose"]))]
        kind: Any = "radiance" if "radiance" in table else "irradiance"
        return [Spectra(names, table["wavelength_nm"], table[kind], kind=kind, simulated=simulated)]
    return []


def flattened(table: Table) -> Table:
    """With a column for each channel, hue bin and wavelength, named as in other tables."""
    columns, spectral = Table(), Table()
    for name, values in table.items():
        if name in _SPECTRAL:
            spectral = dict(zip((f"{nm:.10g}" for nm in table["wavelength_nm"]), values.T, strict=True))
        elif name == "lab":
            columns |= dict(zip("Lab", values.T, strict=True))
        elif name not in _NOT_COLUMNS and values.ndim == 2:
            stem = SHIFT if name == "chroma_shift" else f"{name.removesuffix('s')}_"
            columns |= {f"{stem}{number}": each for number, each in enumerate(values.T, 1)}
        elif name not in _NOT_COLUMNS:
            columns[name] = values
    return columns | spectral
