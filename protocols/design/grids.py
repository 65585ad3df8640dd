"""The grids of an adjustment: tried on the designed lights, and predicted in full from the tuned ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labctl.errors import InputError
from labctl.instruments import CabinetName
from labctl.job import Job
from labctl.light import white
from labctl.light.axes import LUX, Standard
from labctl.light.effects import damage_sensitivity
from labctl.light.grids import MovableLight, PredictedLight, ends_and_diagonals
from labctl.light.moving import as_measured
from labctl.light.targets import Tolerance
from labctl.records.events import StoredLight
from labctl.records.grids import Grid, GridLamp
from labctl.records.revisions import Calibration
from labctl.study.adjustment_range import AdjustmentRange

_ALWAYS_STORED = (LUX, "u_prime", "v_prime")
GridPoint = dict[CabinetName, PredictedLight]


@dataclass(frozen=True)
class _GridMaker:
    """A condition in one cabinet, and the fixed light beside it if there is one."""

    light: StoredLight
    fixed: StoredLight | None
    calibration: Calibration
    leakages: Mapping[CabinetName, float]
    span: AdjustmentRange
    tolerance: Tolerance

    def check(self) -> None:
        """Refuse a range that the lamps cannot give."""
        self._points(ends_and_diagonals(self.span.shape))

    def grid(self) -> Grid:
        """Predict the light at every position."""
        light = self.light
        points = self._points(list(np.ndindex(self.span.shape)))
        names = list(dict.fromkeys([*self.span.axes, *_ALWAYS_STORED]))
        spectra = [(self.fixed or light).irradiance, *(point[light.cabinet].spectrum for point in points)]
        values = Standard(light.target, light.irradiance).values(np.array(spectra), names)
        return Grid(
            condition=light.name,
            cabinet=light.cabinet,
            shape=self.span.shape,
            lamps={cabinet: _as_stored([point[cabinet] for point in points]) for cabinet in points[0]},
            values=dict(zip(names, values[1:].T, strict=True)),
            standard=dict(zip(names, values[0].tolist(), strict=True)),
        )

    def _points(self, positions: Sequence[tuple[int, ...]]) -> list[GridPoint]:
        """Find each lamp's light at these positions."""
        light = self.light
        movable = self._movable(light, self.fixed)
        levels = self.span.levels
        try:
            moved = [movable.at(levels, position) for position in positions]
        except InputError as error:
            raise InputError(f"The {light.cabinet} lamp cannot adjust {light.name}: {error}") from error
        if self.fixed is None:
            return [{light.cabinet: each} for each in moved]
        steadied = self._steadied(self.fixed, moved)
        return [{light.cabinet: one, self.fixed.cabinet: other} for one, other in zip(moved, steadied, strict=True)]

    def _steadied(self, fixed: StoredLight, moved: list[PredictedLight]) -> list[PredictedLight]:
        """Keep the fixed light as it is beside each of these."""
        leakage = self.leakages[fixed.cabinet]
        movable = self._movable(fixed, self.light)
        try:
            return [movable.steady_under(leakage * (each.spectrum - self.light.irradiance)) for each in moved]
        except InputError as error:
            raise InputError(
                f"{leakage:.1%} of {self.light.name} leaks into the {fixed.cabinet} cabinet, whose lamp cannot keep "
                f"{fixed.name} steady while that is adjusted: {error}. Narrow procedure.vary, or shield the cabinets "
                "from each other and calibrate again."
            ) from error

    def _movable(self, light: StoredLight, neighbour: StoredLight | None) -> MovableLight:
        lamp = self.calibration.lamps[light.cabinet].lamp()
        if neighbour:
            lamp = lamp.with_stray(self.leakages[light.cabinet] * neighbour.irradiance)
        lamp = as_measured(lamp, light.drives, light.irradiance)
        return MovableLight(lamp, Standard(light.target, light.irradiance), light.drives, self.tolerance)


def _as_stored(lights: list[PredictedLight]) -> GridLamp:
    spectra = np.array([light.spectrum for light in lights])
    drives = [light.drives for light in lights]
    return GridLamp(drives=drives, lux=white.lux(spectra), damage_w_m2=spectra @ damage_sensitivity())


def _makers(
    job: Job, calibration: Calibration, lights: Sequence[StoredLight], leakages: Mapping[CabinetName, float]
) -> list[_GridMaker]:
    """List each condition in each cabinet that adjusts it. A study with no adjustment has none."""
    study = job.setup.study
    span = study.adjustment_range
    if span is None:
        return []
    names = {condition.name for condition in study.conditions} - {study.trial.against}
    adjusted = [light for light in lights if light.name in names]
    return [
        _GridMaker(light, _beside(light, lights), calibration, leakages, span, study.tolerance) for light in adjusted
    ]


def _beside(light: StoredLight, lights: Sequence[StoredLight]) -> StoredLight | None:
    """Find the other cabinet's light that is shown beside this one."""
    others = (each for each in lights if each.cabinet != light.cabinet and light.name in each.neighbours)
    return next((each for each in others if light.partner in (each.name, each.corrects)), None)


async def check_ranges(job: Job, calibration: Calibration, lights: Sequence[StoredLight]) -> None:
    """Refuse an adjustment whose range the lamps cannot give around these designed lights."""
    leakages = {cabinet: lamp.leakage for cabinet, lamp in calibration.lamps.items()}
    makers = _makers(job, calibration, lights, leakages)
    for done, maker in enumerate(makers):
        await job.progress(done, len(makers), f"trying the range of {maker.light.name}")
        await job.compute(maker.check)


async def predict_grids(
    job: Job, calibration: Calibration, lights: Sequence[StoredLight], leakages: Mapping[CabinetName, float]
) -> list[Grid]:
    """Predict every light that can be set, from these tuned ones."""
    makers = _makers(job, calibration, lights, leakages)
    grids = []
    for done, maker in enumerate(makers):
        await job.progress(done, len(makers), f"preparing the steps of {maker.light.name}")
        grids.append(await job.compute(maker.grid))
    if grids:
        await job.progress(len(lights), len(lights), "tuned")
    return grids
