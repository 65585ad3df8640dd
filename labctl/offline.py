"""`labctl.design` and `labctl.region`: lights from a calibration alone, with no rig and no daemon."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from .errors import InputError
from .formats.lamp_table import read_lamp_table
from .instruments import CabinetName, Drives
from .light import aims, reach
from .light.lamp import Lamp
from .light.metrics import Metrics, metrics
from .light.region import outline
from .light.targets import SHIFT, Target, Tolerance, departures
from .settings import validated
from .spectrum import GRID_NM, Floats, Ints
from .target_lists import named_target, read_targets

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

    def row(self) -> dict[str, Any]:
        """As `labctl design --json` prints it."""
        own = {name: value for name, value in vars(self).items() if name not in ("spectrum", "metrics")}
        target = self.target.model_dump(exclude={"spectrum", "chroma_shifts", "observer_deg"}, exclude_none=True)
        target |= {f"{SHIFT}{hue}": shift for hue, shift in self.target.chroma_shifts.items()}
        target |= {"aim": "match"} if self.target.spectrum else {}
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
    from .address import study_folder
    from .records.ledger import Ledger
    from .study.folder import read_setup

    setup = read_setup(study_folder(path))
    calibration = Ledger(setup).calibration(cabinet).lamps[cabinet]
    return CalibratedLamp(calibration.lamp(), setup.rig.simulated, setup.study.tolerance)


def design(
    lamp: CalibratedLamp | Source,
    targets: Source | Mapping[str, Any] | Iterable[Mapping[str, Any]],
    *,
    aim: str | None = None,
    tolerance: Mapping[str, float] | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[DesignedLight]:
    """A light for each target: a table's rows, or dictionaries with its columns as keys."""
    lamp, bands = opened(lamp, tolerance)
    if isinstance(targets, str | os.PathLike):
        named = read_targets(Path(targets), aim)
    else:
        rows = [targets] if isinstance(targets, Mapping) else targets
        named = [named_target(row, f"target {number}", aim=aim) for number, row in enumerate(rows, 1)]
    lights: list[DesignedLight] = []
    with _threads().limit(limits=1):
        for name, target in named:
            progress(len(lights), len(named))
            lights.append(described(lamp, name, target, reach.solve(lamp.model, target.within(bands))))
    return lights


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
    if target.nominal_k is None or target.rf or target.rg or target.chroma_shifts or not 0 < lowest_rf <= 100:
        raise InputError("A region needs a white and its lux, with no Rf or Rg, and a lowest Rf of 1 to 100.")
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
