"""The one way to the lamps. It checks drives, enforces the exhibits' ceiling and counts their dose."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping
from numbers import Integral
from typing import TypeVar

import numpy as np

from ..clock import Clock
from ..errors import InstrumentError, LabError, LostInstrumentError
from ..instruments import CabinetName, Drives, LightSource
from ..light.effects import damage_sensitivity
from ..records.revisions import Calibration, Exposure, LampCalibration
from ..spectrum import Floats
from ..study.rig import Rig

Name = TypeVar("Name", bound=str)
Result = TypeVar("Result")
_HOW = ", with confirm_empty() in a script or `e` in the terminal UI."
_UNMEASURED_MARGIN = 1.05  # a lamp that is cold, or has drifted, gives more than its calibration says


async def on_each(calls: Mapping[Name, Awaitable[Result]]) -> dict[Name, Result]:
    """Await calls to several instruments together. All are tried, and one error names every failure."""
    if len(calls) <= 1:  # a task would double the cost of a sweep's point
        return {name: await call for name, call in calls.items()}
    outcomes = await asyncio.gather(*calls.values(), return_exceptions=True)
    failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for failure in failures:
        if not isinstance(failure, InstrumentError):
            raise failure
    if failures:
        are_lost = all(isinstance(failure, LostInstrumentError) for failure in failures)
        raise (LostInstrumentError if are_lost else InstrumentError)("\n".join(map(str, failures)))
    return {name: o for name, o in zip(calls, outcomes, strict=True) if not isinstance(o, BaseException)}


def dark_drives(rig: Rig) -> dict[CabinetName, Drives]:
    return {name: (0,) * rig.cabinets[name].channels for name in rig.cabinets.names}


class RefusedLightError(LabError):
    def __init__(self, fact: str, advice: str = "") -> None:
        super().__init__(f"{fact} {advice}".strip())
        self.fact = fact


class _Ramps:
    """A lamp's ramps laid end to end, so that one interpolation serves every channel."""

    def __init__(self, lamp: LampCalibration) -> None:
        self._starts = np.arange(len(lamp.ramps)) * (max(ramp.drives[-1] for ramp in lamp.ramps) + 1)
        self._places = np.concatenate(
            [at + np.r_[0, ramp.drives] for at, ramp in zip(self._starts, lamp.ramps, strict=True)]
        )
        self._lux = np.concatenate([np.r_[0, ramp.lux] for ramp in lamp.ramps])
        self._damage = np.concatenate([np.r_[0, ramp.irradiance @ damage_sensitivity()] for ramp in lamp.ramps])

    def exposure(self, drives: Drives) -> Exposure:
        at = self._starts + drives
        return Exposure(*(float(np.interp(at, self._places, each).sum()) for each in (self._lux, self._damage)))


class GuardedLamps:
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
        self._lit_s: defaultdict[tuple[CabinetName, Drives], float] = defaultdict(float)
        self._lit_since_s = clock.now_s()
        self._measured: dict[tuple[CabinetName, Drives], Exposure] = {}
        self._ramps = {name: _Ramps(lamp) for name, lamp in (calibration.lamps if calibration else {}).items()}

    @property
    def settle_s(self) -> float:
        return max((source.settle_s for source in self._sources.values()), default=0)

    @property
    def is_exhibit_lit(self) -> bool:
        return self.ceiling_lux is not None and any(map(any, self.drives.values()))

    def learn(self, name: CabinetName, drives: Drives, lux: float, irradiance: Floats) -> None:
        """A tuned light's measurement is truer than the calibration, which may be old or imported."""
        self._measured[name, drives] = Exposure(lux, float(irradiance @ damage_sensitivity()))

    def check(self, name: CabinetName, drives: Drives, ceiling_lux: float | None) -> None:
        """Refuse what the lamp or an exhibit cannot take."""
        lux = self._exposure(name, drives).lux
        if self._calibration and name in self._ramps and any(drives) and (name, drives) not in self._measured:
            lux = _UNMEASURED_MARGIN * lux + self._calibration.lamps[name].room_lux
        if ceiling_lux is not None and math.isnan(lux):
            raise RefusedLightError(f"The {name} lamp has no calibration, so its cabinet must be confirmed empty{_HOW}")
        if ceiling_lux == 0 and lux:
            raise RefusedLightError(f"study.toml sets no max_lux, so the cabinets must be confirmed empty{_HOW}")
        if ceiling_lux is not None and lux > ceiling_lux:
            raise RefusedLightError(
                f"The {name} lamp could give {lux:.0f} lx, over the exhibit's max_lux of {ceiling_lux:g}.",
                "Calibrate and tune again, or lower lights.lux.",
            )

    def _exposure(self, name: CabinetName, drives: Drives) -> Exposure:
        if (name, drives) in self._measured:
            return self._measured[name, drives]
        lamp = self._rig.cabinets[name]
        is_whole = len(drives) == lamp.channels and all(issubclass(kind, Integral) for kind in set(map(type, drives)))
        if not is_whole or min(drives) < 0 or max(drives) > lamp.max_drive:
            raise RefusedLightError(f"The {name} lamp takes {lamp.channels} whole drives of 0-{lamp.max_drive}.")
        if name not in self._ramps:
            return Exposure(*[np.nan if any(drives) else 0.0] * 2)
        return self._ramps[name].exposure(drives)

    async def apply(self, drives: Mapping[CabinetName, Drives]) -> bool:
        """Set these lamps, or none if any one's drives are refused. True if a link was found broken, and mended."""
        self._take(drives)
        return await self.confirm(name for name in self._sources if name in drives)

    async def darken(self) -> bool:
        """Darken each lamp that answers, and say whether all did. The dose goes on counting one that does not."""

        async def darken(name: CabinetName, drives: Drives) -> None:
            await self._sources[name].apply(drives)
            self._take({name: drives})

        try:
            await on_each({name: darken(name, drives) for name, drives in dark_drives(self._rig).items()})
        except InstrumentError:
            return False
        return True

    async def confirm(self, names: Iterable[CabinetName]) -> bool:
        """Send these lamps the drives that they should have."""
        return any((await on_each({name: self._sources[name].apply(self.drives[name]) for name in names})).values())

    async def reconnect(self, drives: Mapping[CabinetName, Drives]) -> None:
        """A lamp that is there gets its drives, even while the other is not."""

        async def restore(name: CabinetName) -> None:
            await self._sources[name].connect()
            await self._sources[name].apply(self.drives[name])

        self._take(drives)
        await on_each({name: restore(name) for name in self._sources})

    def _take(self, drives: Mapping[CabinetName, Drives]) -> None:
        """The dose counts them from now, since one lamp may take them while the other fails."""
        wanted = {name: drives[name] for name in self._sources if name in drives}
        for name, each in wanted.items():
            self.check(name, each, self.ceiling_lux)
        self._count_time()
        self.drives = self.drives | wanted

    def _count_time(self) -> None:
        now_s = self._clock.now_s()
        for light in self.drives.items() if self.ceiling_lux is not None else ():
            self._lit_s[light] += now_s - self._lit_since_s
        self._lit_since_s = now_s

    def shining(self) -> dict[CabinetName, Exposure]:
        return {name: self._exposure(name, drives) for name, drives in self.drives.items() if any(drives)}

    def note_dark(self) -> None:
        """The daemon has darkened the lamps past this wrapper, as it must whatever state a job left."""
        self._count_time()
        self.drives = dark_drives(self._rig)

    def take_dose(self) -> tuple[dict[CabinetName, float], dict[CabinetName, float]]:
        """Lux-hours and damage in J/m2 in each occupied cabinet, since this was last called."""
        self._count_time()
        lux_hours, damage = dict.fromkeys(self.drives, 0.0), dict.fromkeys(self.drives, 0.0)
        for (name, drives), lit_s in self._lit_s.items():
            exposure = self._exposure(name, drives)
            lux_hours[name] += exposure.lux * lit_s / 3600
            damage[name] += exposure.damage_w_m2 * lit_s
        self._lit_s.clear()
        return lux_hours, damage
