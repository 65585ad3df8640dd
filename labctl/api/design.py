"""`labctl.design` and `labctl.region`: lights from a calibration alone, with no rig and no daemon."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from ..errors import InputError
from ..formats.exhibit_table import exhibit_of
from ..formats.lamp_table import read_lamp_table
from ..formats.reader import to_si
from ..formats.sheets import Dialect
from ..formats.spectra import Spectra
from ..formats.target_table import named_target, read_targets
from ..formats.units import FRACTION, given_unit
from ..instruments import CabinetName, Drives
from ..light import aims, reach
from ..light.exhibit import Exhibit, ExhibitFidelity, fidelity_on
from ..light.lamp import Lamp
from ..light.metrics import Metrics, metrics
from ..light.region import outline
from ..light.targets import SHIFT, Target, Tolerance, departures
from ..settings import validated
from ..spectrum import GRID_NM, Floats, Ints

Source = str | os.PathLike[str]
_BATCH_ROWS = 64  # bounds the memory that predicting many spectra takes


@dataclass(frozen=True)
class CalibratedLamp:
    """A lamp's model, with the tolerance that its study asks of each light."""

    model: Lamp
    simulated: bool
    tolerance: Tolerance

    def spectrum(self, drives: Any) -> Floats:
        """Predict the irradiance on 380-780 nm at 1 nm, for one set of drives or for a set in each row."""
        levels = np.asarray(drives, dtype=float)
        is_in_range = ((levels >= 0) & (levels <= self.model.max_drive)).all()
        if levels.shape[-1:] != (self.model.channels,) or not is_in_range:
            raise InputError(f"This lamp takes {self.model.channels} drives of 0-{self.model.max_drive}.")
        rows = levels.reshape(-1, self.model.channels)
        batches = np.array_split(rows, len(rows) // _BATCH_ROWS + 1)
        spectra = np.concatenate([self.model.spectrum(batch) for batch in batches])
        return spectra.reshape(*levels.shape[:-1], GRID_NM.size)


@dataclass(frozen=True)
class DesignedLight:
    """The drives that meet a target, with the spectrum and metrics that the lamp's model predicts."""

    name: str
    target: Target
    drives: Drives
    reachable: bool
    """If False, the drives give the nearest light, and `problem` says how near it is and what would help."""
    problem: str
    filter_density: float | None
    spectrum: Floats
    metrics: Metrics
    spectral_error: float | None
    """The relative RMS difference from the spectrum to match."""
    simulated: bool
    exhibit_fidelity: ExhibitFidelity | None = field(default=None, kw_only=True)

    def row(self) -> dict[str, Any]:
        """Give the light as `labctl design --json` prints it."""
        row = _without(vars(self), "spectrum", "metrics", "exhibit_fidelity")
        if self.exhibit_fidelity:
            row |= next(self.exhibit_fidelity.rows())
        row["target"] = _target_row(self.target)
        return row | _without(next(self.metrics.rows()), "rf_sample", "luminance_cd_m2")


def _without(row: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in keys}


def _target_row(target: Target) -> dict[str, Any]:
    """Give a target with the keys of a table of targets, and with no arrays."""
    row = target.model_dump(exclude={"spectrum", "exhibit", "chroma_shifts", "observer_deg"}, exclude_none=True)
    row |= {f"{SHIFT}{hue}": shift for hue, shift in target.chroma_shifts.items()}
    if target.spectrum:
        row["aim"] = "match"
    elif target.exhibit:
        row["aim"] = "exhibit"
    if target.cct_k is None:
        del row["duv"]
    return row


def read_lamp(source: Source, cabinet: CabinetName = "test", *, unit: str | None = None) -> CalibratedLamp:
    """Read a lamp from a study's latest calibration, or from a table. `unit` is for a table not in W/(m2 nm)."""
    path = Path(source).expanduser()
    if not path.is_dir():
        table = read_lamp_table(path, unit)
        model = Lamp.fit(table.drives, table.spectra).with_stray(table.room)
        return CalibratedLamp(model, table.simulated, Tolerance())
    if unit:
        raise InputError("A unit goes with a calibration table, and a study's calibration has its own. Leave it out.")
    from ..records.ledger import Ledger
    from ..study.folder import read_setup
    from ..study.paths import study_folder

    setup = read_setup(study_folder(path))
    calibration = Ledger(setup).calibration(cabinet).lamps[cabinet]
    return CalibratedLamp(calibration.lamp(), setup.rig.simulated, setup.study.tolerance)


def read_exhibit(
    source: Any,
    unit: str | None = None,
    *,
    specular: str | None = None,
    weights: ArrayLike | None = None,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> Exhibit:
    """Read reflectances from a file, run, study, data frame, pair of wavelengths and values, or list of those.

    `unit` is "percent" or "fraction". `specular` is SCI or SCE, to keep one kind, or "mixed". `weights` are for arrays.
    """
    if isinstance(source, Exhibit):
        if unit or specular or weights is not None:
            raise InputError("That exhibit has been read already. Give its file or arrays with these options.")
        return source
    dialect = Dialect(separator, decimal_mark, sheet)
    sources = source if isinstance(source, list) else [source]
    batches = [batch for each in sources for batch in _reflectances_in(each, unit, dialect, specular)]
    if weights is not None:
        given = np.asarray(weights)
        if len(batches) != 1 or given.shape != (len(batches[0].names),) or given.dtype.kind not in "iuf":
            raise InputError("Give one batch of reflectances, and as weights a number for each of them.")
        batches = [replace(batches[0], weights=given.astype(float))]
    return exhibit_of(batches, specular)


def _reflectances_in(source: Any, unit: str | None, dialect: Dialect, specular: str | None) -> list[Spectra]:
    """Read one source of an exhibit's reflectances: a path, or values in memory."""
    from ..analysis.tables import export, inputs
    from ..samples.files import as_batches
    from ..samples.library import library
    from ..study.folder import STUDY_FILE

    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        is_mixed = (specular or "").casefold() == "mixed"
        if (path / STUDY_FILE).exists() and not is_mixed:
            return as_batches(library(source, specular).samples)
        return export.source_of(Path(), [path], unit, dialect).reflectances()
    batch = inputs.as_spectra(source)
    scale = given_unit(unit) if unit else FRACTION
    if batch.unit or scale.kind != "reflectance":
        raise InputError("These are lights, by their unit. Give reflectances, as fractions or in percent.")
    if not (batch.values.size and np.isfinite(batch.values).all() and np.isfinite(batch.wavelength_nm).all()):
        raise InputError("The reflectances are empty, or hold NaN or an infinite value. Correct or remove those.")
    return [batch if batch.kind == "reflectance" else to_si(batch, scale)]


def design(
    lamp: CalibratedLamp | Source,
    targets: Source | Mapping[str, Any] | Iterable[Mapping[str, Any]],
    *,
    aim: str | None = None,
    exhibit: Any = None,
    tolerance: Mapping[str, float] | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[DesignedLight]:
    """Design a light for each target: a table's rows, or dictionaries with its columns as keys.

    Each is judged on the `exhibit`, which is whatever `read_exhibit` takes, and aims at it unless it has another aim.
    """
    lamp, bands = lamp_and_tolerance(lamp, tolerance)
    colours = None if exhibit is None else read_exhibit(exhibit)
    named = _named_targets(targets, aim, colours)
    lights: list[DesignedLight] = []
    with _threads().limit(limits=1):
        for name, target in named:
            progress(len(lights), len(named))
            solution = reach.solve(lamp.model, target.within(bands))
            lights.append(designed_light(lamp, name, target, solution))
    if colours and lights:
        return _judged_on(colours, lights)
    return lights


def _named_targets(
    targets: Source | Mapping[str, Any] | Iterable[Mapping[str, Any]], aim: str | None, exhibit: Exhibit | None
) -> list[tuple[str, Target]]:
    """Read the targets from a table's file, from one dictionary or from several."""
    if isinstance(targets, str | os.PathLike):
        return read_targets(Path(targets), aim, exhibit)
    rows = [targets] if isinstance(targets, Mapping) else list(targets)
    if any(isinstance(row, Mapping) and "exhibit" in row for row in rows):
        raise InputError("One exhibit serves every target. Give it beside them, as exhibit=.")
    return [named_target(row, f"target {number}", aim=aim, exhibit=exhibit) for number, row in enumerate(rows, 1)]


def _judged_on(exhibit: Exhibit, lights: list[DesignedLight]) -> list[DesignedLight]:
    """Add to each light its fidelity on the exhibit."""
    found = fidelity_on(exhibit, GRID_NM, [light.spectrum for light in lights])
    return [
        replace(light, exhibit_fidelity=found[row], simulated=light.simulated or exhibit.simulated)
        for row, light in enumerate(lights)
    ]


def region(
    lamp: CalibratedLamp | Source,
    *,
    lowest_rf: float = 50,
    tolerance: Mapping[str, float] | None = None,
    **white: Any,
) -> list[DesignedLight]:
    """Design lights around the edge of what the lamp reaches in Rf and Rg, at a white given as in a target."""
    lamp, bands = lamp_and_tolerance(lamp, tolerance)
    _, target = named_target(white, "the white")
    holds_more = target.rf or target.rg or target.chroma_shifts or target.exhibit
    if target.nominal_k is None or holds_more or not 0 < lowest_rf <= 100:
        raise InputError("A region needs a white and its lux, with no Rf, Rg or exhibit, and a lowest Rf of 1 to 100.")
    with _threads().limit(limits=1):
        edge: list[Ints] = outline(lamp.model, target, bands, lowest_rf, headroom=1)
        if not edge:
            solution = reach.solve(lamp.model, target.model_copy(update={"aim": "fidelity"}).within(bands))
            if solution.problem:
                raise InputError(f"The lamp cannot give that white. {solution.problem}")
            edge = [solution.drives]
    return [designed_light(lamp, f"edge {n}", target, reach.Solution(drives)) for n, drives in enumerate(edge, 1)]


@cache
def _threads() -> ThreadpoolController:
    """Give the control of numpy's threads. On matrices this small, more than one are several times slower."""
    return ThreadpoolController()


def lamp_and_tolerance(
    lamp: CalibratedLamp | Source, tolerance: Mapping[str, float] | None
) -> tuple[CalibratedLamp, Tolerance]:
    """Read the lamp if it is a path, and lay the given tolerances over its own."""
    if not isinstance(lamp, CalibratedLamp):
        lamp = read_lamp(lamp)
    values = lamp.tolerance.model_dump() | dict(tolerance or {})
    return lamp, validated(Tolerance, values, "tolerance")


def designed_light(lamp: CalibratedLamp, name: str, target: Target, solution: reach.Solution) -> DesignedLight:
    """Describe the light that a solution's drives give on this lamp."""
    spectrum = lamp.model.spectrum(solution.drives)
    spectral_error = None
    if target.spectrum:
        spectral_error = float(np.linalg.norm(departures(spectrum, aims.ideal(target))))
    return DesignedLight(
        name=name,
        target=target,
        drives=tuple(solution.drives.tolist()),
        reachable=not solution.problem,
        problem=solution.problem,
        filter_density=solution.filter_density,
        spectrum=spectrum,
        metrics=metrics(GRID_NM, spectrum),
        spectral_error=spectral_error,
        simulated=lamp.simulated,
    )
