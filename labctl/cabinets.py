"""The one way to the lamps. It checks drives, enforces the exhibits' ceiling and counts their dose."""

import asyncio
import math
from collections.abc import Awaitable, Mapping
from numbers import Integral
from typing import TypeVar

import numpy as np

from .clock import Clock
from .errors import InstrumentError, LabError
from .instruments import CabinetName, Drives, LightSource
from .records.revisions import Calibration
from .study.rig import Rig

Name = TypeVar("Name", bound=str)
Result = TypeVar("Result")


async def on_each(calls: Mapping[Name, Awaitable[Result]]) -> dict[Name, Result]:
    """Await calls to several instruments together. All are tried, and one error names every failure."""
    if len(calls) == 1:  # a task would double the cost of a sweep's point
        return {name: await call for name, call in calls.items()}
    outcomes = await asyncio.gather(*calls.values(), return_exceptions=True)
    failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for failure in failures:
        if not isinstance(failure, InstrumentError):
            raise failure
    if failures:
        raise InstrumentError("\n".join(map(str, failures)))
    return {name: o for name, o in zip(calls, outcomes, strict=True) if not isinstance(o, BaseException)}


def dark_drives(rig: Rig) -> dict[CabinetName, Drives]:
    return {name: (0,) * rig.cabinets[name].channels for name in rig.cabinets.names}


class Cabinets:
    """Each job starts with both cabinets taken as occupied, whatever an earlier job was told."""

    def __init__(
        self,
        sources: Mapping[CabinetName, LightSource],
        rig: Rig,
        calibration: Calibration | None,
        ceiling_lux: float,
        clock: Clock,
    ) -> None:
        self._sources, self._rig, self._calibration, self._clock = sources, rig, calibration, clock
        self.ceiling_lux: float | None = ceiling_lux
        """None while the operator has the cabinets empty."""
        self.drives = dark_drives(rig)
        self._lux: dict[CabinetName, float] = dict.fromkeys(self.drives, 0.0)
        self._lux_hours = self._lux.copy()
        self._lit_since_s = clock.now_s()
        self._measured_lux: dict[tuple[CabinetName, Drives], float] = {}

    @property
    def settle_s(self) -> float:
        return max(source.settle_s for source in self._sources.values())

    def learn(self, name: CabinetName, drives: Drives, lux: float) -> None:
        """A tuned light's measurement is truer than the calibration, which may be old or imported."""
        self._measured_lux[name, drives] = lux

    def check(self, name: CabinetName, drives: Drives, ceiling_lux: float | None) -> float:
        """Refuse what the lamp or an exhibit cannot take, and return the predicted illuminance."""
        lux = self._measured_lux.get((name, drives)) or self._predict_lux(name, drives)
        if ceiling_lux is not None and math.isnan(lux):
            raise LabError(f"The {name} lamp has no calibration, so its cabinet must be confirmed empty first.")
        if ceiling_lux is not None and lux > ceiling_lux:
            raise LabError(
                f"The {name} lamp would give {lux:.0f} lx, over the exhibit's max_lux of {ceiling_lux:g}. "
                "Calibrate and tune again, or lower lights.lux."
            )
        return lux

    def _predict_lux(self, name: CabinetName, drives: Drives) -> float:
        lamp = self._rig.cabinets[name]
        is_whole = len(drives) == lamp.channels and all(issubclass(kind, Integral) for kind in set(map(type, drives)))
        if not is_whole or min(drives) < 0 or max(drives) > lamp.max_drive:
            raise LabError(f"The {name} lamp takes {lamp.channels} whole drives of 0-{lamp.max_drive}: {drives}")
        if self._calibration is None:
            return np.nan if any(drives) else 0.0
        ramps = zip(drives, self._calibration.lamps[name].ramps, strict=True)
        return float(sum(np.interp(drive, [0, *ramp.drives], [0, *ramp.lux]) for drive, ramp in ramps))

    async def apply(self, drives: Mapping[CabinetName, Drives]) -> None:
        """Set every lamp, or none if any one's drives are refused."""
        lux = {name: self.check(name, drives[name], self.ceiling_lux) for name in self._sources}
        await on_each({name: self._sources[name].apply(drives[name]) for name in self._sources})
        self._count_dose()
        self.drives, self._lux = dict(drives), lux

    def _count_dose(self) -> None:
        now_s = self._clock.now_s()
        for name, lux in self._lux.items():
            self._lux_hours[name] += 0 if math.isnan(lux) else lux * (now_s - self._lit_since_s) / 3600
        self._lit_since_s = now_s

    def take_dose(self) -> dict[CabinetName, float]:
        """Lux-hours from each lamp since this was last called."""
        self._count_dose()
        dose, self._lux_hours = self._lux_hours, dict.fromkeys(self.drives, 0.0)
        return dose
