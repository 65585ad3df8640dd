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
from ..formats.reader import in_si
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


@dataclass(frozen=True)
class CalibratedLamp:
    model: Lamp
    simulated: bool
    tolerance: Tolerance

    def spectrum(self, drives: Any) -> Floats:
        """The irradiance on 380-780 nm at 1 nm, for one set of drives or for a set a row."""
        levels = np.asarray(drives, dtype=float)
        if levels.shape[-1:] != (self.model.channels,) or not ((levels >= 0) & (levels <= self.model.max_drive)).all():
            raise InputError(f"This lamp takes {self.model.channels} drives of 0-{self.model.max_drive}.")
        rows = levels.reshape(-1, self.model.channels)
        batches = [self.model.spectrum(batch) for batch in np.array_split(rows, len(rows) // 64 + 1)]
        return np.concatenate(batches).reshape(*levels.shape[:-1], GRID_NM.size)


@dataclass(frozen=True)
class DesignedLight:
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
        """As `labctl design --json` prints it."""
        own = {k: v for k, v in vars(self).items() if k not in ("spectrum", "metrics", "exhibit_fidelity")}
        own |= next(self.exhibit_fidelity.rows()) if self.exhibit_fidelity else {}
        target = self.target.model_dump(
            exclude={"spectrum", "exhibit", "chroma_shifts", "observer_deg"}, exclude_none=True
        )
        target |= {f"{SHIFT}{hue}": shift for hue, shift in self.target.chroma_shifts.items()}
        target |= {"aim": "match"} if self.target.spectrum else {"aim": "exhibit"} if self.target.exhibit else {}
        if self.target.cct_k is None:
            del target["duv"]
        measured = next(self.metrics.rows())
        return (
            own | {"target": target} | {k: v for k, v in measured.items() if k not in ("rf_sample", "luminance_cd_m2")}
        )


def read_lamp(source: Source, cabinet: CabinetName = "test", *, unit: str | None = None) -> CalibratedLamp:
    """From a study folder's latest calibration, or from a table. `unit` is for one that is not in W/(m2 nm)."""
    if not (path := Path(source).expanduser()).is_dir():
        table = read_lamp_table(path, unit)
        return CalibratedLamp(Lamp.through(table.drives, table.spectra).plus(table.room), table.simulated, Tolerance())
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
    """Reflectances from a file, a run, a study, a data frame, a pair of wavelengths and values, or a list of those.

    `unit` is "percent" or "fraction". `specular` is SCI or SCE, to keep one kind, or "mixed". `weights` are for arrays.
    """
    if isinstance(source, Exhibit):
        if unit or specular or weights is not None:
            raise InputError("That exhibit has been read already. Give its file or arrays with these options.")
        return source
    dialect, sources = Dialect(separator, decimal_mark, sheet), source if isinstance(source, list) else [source]
    batches = [batch for each in sources for batch in _reflectances_in(each, unit, dialect, specular)]
    if weights is not None:
        given = np.asarray(weights)
        if len(batches) != 1 or given.shape != (len(batches[0].names),) or given.dtype.kind not in "iuf":
            raise InputError("Give one batch of reflectances, and as weights a number for each of them.")
        batches = [replace(batches[0], weights=given.astype(float))]
    return exhibit_of(batches, specular)


def _reflectances_in(source: Any, unit: str | None, dialect: Dialect, specular: str | None) -> list[Spectra]:
    from ..analysis.tables import export, inputs
    from ..samples.files import as_batches
    from ..samples.library import library
    from ..study.folder import STUDY_FILE

    if isinstance(source, str | os.PathLike):
        if (Path(source).expanduser() / STUDY_FILE).exists() and (specular or "").casefold() != "mixed":
            return as_batches(library(source, specular).samples)
        return export.source_of(Path(), [Path(source).expanduser()], unit, dialect).reflectances()
    batch, scale = inputs.as_spectra(source), given_unit(unit) if unit else FRACTION
    if batch.unit or scale.kind != "reflectance":
        raise InputError("These are lights, by their unit. Give reflectances, as fractions or in percent.")
    if not (batch.values.size and np.isfinite(batch.values).all() and np.isfinite(batch.wavelength_nm).all()):
        raise InputError("The reflectances are empty, or hold NaN or an infinite value. Correct or remove those.")
    return [batch if batch.kind == "reflectance" else in_si(batch, scale)]


def design(
    lamp: CalibratedLamp | Source,
    targets: Source | Mapping[str, Any] | Iterable[Mapping[str, Any]],
    *,
    aim: str | None = None,
    exhibit: Any = None,
    tolerance: Mapping[str, float] | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[DesignedLight]:
    """A light for each target: a table's rows, or dictionaries with its columns as keys.

    Each is judged on the `exhibit`, which is whatever `read_exhibit` takes, and aims at it unless it has another aim.
    """
    lamp, bands = opened(lamp, tolerance)
    colours = None if exhibit is None else read_exhibit(exhibit)
    if isinstance(targets, str | os.PathLike):
        named = read_targets(Path(targets), aim, colours)
    else:
        rows = [targets] if isinstance(targets, Mapping) else [*targets]
        if any(isinstance(row, Mapping) and "exhibit" in row for row in rows):
            raise InputError("One exhibit serves every target. Give it beside them, as exhibit=.")
        named = [named_target(row, f"target {number}", aim=aim, exhibit=colours) for number, row in enumerate(rows, 1)]
    lights: list[DesignedLight] = []
    with _threads().limit(limits=1):
        for name, target in named:
            progress(len(lights), len(named))
            lights.append(described(lamp, name, target, reach.solve(lamp.model, target.within(bands))))
    return _judged_on(colours, lights) if colours and lights else lights


def _judged_on(exhibit: Exhibit, lights: list[DesignedLight]) -> list[DesignedLight]:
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
    """Lights around the edge of what the lamp reaches in Rf and Rg, at a white given as in a target."""
    lamp, bands = opened(lamp, tolerance)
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
    return [described(lamp, f"edge {n}", target, reach.Solution(drives)) for n, drives in enumerate(edge, 1)]


@cache
def _threads() -> ThreadpoolController:
    """On matrices this small, more threads than one are several times slower."""
    return ThreadpoolController()


def opened(lamp: CalibratedLamp | Source, tolerance: Mapping[str, float] | None) -> tuple[CalibratedLamp, Tolerance]:
    lamp = lamp if isinstance(lamp, CalibratedLamp) else read_lamp(lamp)
    return lamp, validated(Tolerance, {**lamp.tolerance.model_dump(), **(tolerance or {})}, "tolerance")


def described(lamp: CalibratedLamp, name: str, target: Target, solution: reach.Solution) -> DesignedLight:
    spectrum = lamp.model.spectrum(solution.drives)
    return DesignedLight(
        name=name,
        target=target,
        drives=tuple(solution.drives.tolist()),
        reachable=not solution.problem,
        problem=solution.problem,
        filter_density=solution.filter_density,
        spectrum=spectrum,
        metrics=metrics(GRID_NM, spectrum),
        spectral_error=float(np.linalg.norm(departures(spectrum, aims.ideal(target)))) if target.spectrum else None,
        simulated=lamp.simulated,
    )
