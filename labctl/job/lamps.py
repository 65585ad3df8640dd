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
_HOW_TO_CONFIRM = ", with confirm_empty() in a script or `e` in the terminal UI."
_UNMEASURED_MARGIN = 1.05  # a lamp that is cold, or has drifted, gives more than its calibration says


async def on_each(calls: Mapping[Name, Awaitable[Result]]) -> dict[Name, Result]:
    """Await calls to several instruments together. All are tried, and one error names every failure."""
    if len(calls) <= 1:  # a task would double the cost of a sweep's point
        return {name: await call for name, call in calls.items()}
    outcomes = await asyncio.gather(*calls.values(), return_exceptions=True)
    failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    if failures:
        raise _as_one_error(failures)
    results = [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
    return dict(zip(calls, results, strict=True))


def _as_one_error(failures: list[BaseException]) -> BaseException:
    """Join instruments' errors into one. Any other kind of error goes before them, as it is."""
    for failure in failures:
        if not isinstance(failure, InstrumentError):
            return failure
    message = "\n".join(map(str, failures))
    if all(isinstance(failure, LostInstrumentError) for failure in failures):
        return LostInstrumentError(message)
    return InstrumentError(message)


def dark_drives(rig: Rig) -> dict[CabinetName, Drives]:
    return {name: (0,) * rig.cabinets[name].channels for name in rig.cabinets.names}


class RefusedLightError(LabError):
    """Drives that a lamp or an exhibit cannot take. `fact` is the message without its advice."""

    def __init__(self, fact: str, advice: str = "") -> None:
        super().__init__(f"{fact} {advice}".strip())
        self.fact = fact


class _Ramps:
    """A lamp's ramps laid end to end, so that one interpolation serves every channel."""

    def __init__(self, lamp: LampCalibration) -> None:
        ramp_length = max(ramp.drives[-1] for ramp in lamp.ramps) + 1
        self._starts = np.arange(len(lamp.ramps)) * ramp_length
        self._places = np.concatenate(
            [start + np.r_[0, ramp.drives] for start, ramp in zip(self._starts, lamp.ramps, strict=True)]
        )
        self._lux = np.concatenate([np.r_[0, ramp.lux] for ramp in lamp.ramps])
        self._damage = np.concatenate([np.r_[0, ramp.irradiance @ damage_sensitivity()] for ramp in lamp.ramps])

    def exposure(self, drives: Drives) -> Exposure:
        """Add up the channels' illuminance and damage at these drives."""
        places = self._starts + drives
        lux = np.interp(places, self._places, self._lux).sum()
        damage_w_m2 = np.interp(places, self._places, self._damage).sum()
        return Exposure(float(lux), float(damage_w_m2))


class GuardedLamps:
    """A job's lamps. Each job starts with both cabinets taken as occupied, whatever an earlier job was told."""

    def __init__(
        self,
        sources: Mapping[CabinetName, LightSource],
        rig: Rig,
        calibration: Calibration | None,
        ceiling_lux: float,
        clock: Clock,
    ) -> None:
        self._sources = sources
        self._rig = rig
        self._calibration = calibration
        self._clock = clock
        self.ceiling_lux: float | None = ceiling_lux
        """None while the operator has the cabinets empty."""
        self.drives = dark_drives(rig)
        self._lit_s: defaultdict[tuple[CabinetName, Drives], float] = defaultdict(float)
        """How long each light has been on an exhibit since the dose was last taken."""
        self._lit_since_s = clock.now_s()
        self._measured: dict[tuple[CabinetName, Drives], Exposure] = {}
        self._ramps: dict[CabinetName, _Ramps] = {}
        if calibration:
            self._ramps = {name: _Ramps(lamp) for name, lamp in calibration.lamps.items()}

    @property
    def settle_s(self) -> float:
        return max((source.settle_s for source in self._sources.values()), default=0)

    @property
    def is_exhibit_lit(self) -> bool:
        return self.ceiling_lux is not None and any(any(drives) for drives in self.drives.values())

    def learn(self, name: CabinetName, drives: Drives, lux: float, irradiance: Floats) -> None:
        """Note a tuned light's measurement. It is truer than the calibration, which may be old or imported."""
        self._measured[name, drives] = Exposure(lux, float(irradiance @ damage_sensitivity()))

    def expect(self, name: CabinetName, drives: Drives, exposure: Exposure) -> None:
        """Note what a light is predicted to give from a tuned one near it, unless it is measured itself."""
        self._measured.setdefault((name, drives), exposure)

    def check(self, name: CabinetName, drives: Drives, ceiling_lux: float | None) -> None:
        """Refuse what the lamp or an exhibit cannot take."""
        lux = self._most_lux(name, drives)
        if ceiling_lux is None:
            return
        if math.isnan(lux):
            raise RefusedLightError(
                f"The {name} lamp has no calibration, so its cabinet must be confirmed empty{_HOW_TO_CONFIRM}"
            )
        if ceiling_lux == 0 and lux:
            raise RefusedLightError(
                f"study.toml sets no max_lux, so the cabinets must be confirmed empty{_HOW_TO_CONFIRM}"
            )
        if lux > ceiling_lux:
            raise RefusedLightError(
                f"The {name} lamp could give {lux:.0f} lx, over the exhibit's max_lux of {ceiling_lux:g}.",
                "Calibrate and tune again, or lower the lux in study.toml.",
            )

    def _most_lux(self, name: CabinetName, drives: Drives) -> float:
        """Estimate the most that a light could give. One that was never measured gets a margin and the room's light."""
        lux = self._exposure(name, drives).lux
        is_unmeasured = any(drives) and (name, drives) not in self._measured
        if is_unmeasured and self._calibration and name in self._ramps:
            return _UNMEASURED_MARGIN * lux + self._calibration.lamps[name].room_lux
        return lux

    def _exposure(self, name: CabinetName, drives: Drives) -> Exposure:
        """Find a light's illuminance and damage, which are NaN with no calibration. Refuse drives out of range."""
        if (name, drives) in self._measured:
            return self._measured[name, drives]
        lamp = self._rig.cabinets[name]
        is_whole = len(drives) == lamp.channels and all(issubclass(kind, Integral) for kind in set(map(type, drives)))
        if not is_whole or min(drives) < 0 or max(drives) > lamp.max_drive:
            raise RefusedLightError(f"The {name} lamp takes {lamp.channels} whole drives of 0-{lamp.max_drive}.")
        if name in self._ramps:
            return self._ramps[name].exposure(drives)
        if any(drives):
            return Exposure(np.nan, np.nan)
        return Exposure(0.0, 0.0)

    async def apply(self, drives: Mapping[CabinetName, Drives]) -> bool:
        """Set these lamps, or none if any one's drives are refused. Say whether a broken link had to be mended."""
        self._accept(drives)
        return await self.confirm(name for name in self._sources if name in drives)

    async def darken(self) -> bool:
        """Darken each lamp that answers, and say whether all did. The dose goes on counting one that does not."""

        async def darken(name: CabinetName, drives: Drives) -> None:
            await self._sources[name].apply(drives)
            self._accept({name: drives})

        try:
            await on_each({name: darken(name, drives) for name, drives in dark_drives(self._rig).items()})
        except InstrumentError:
            return False
        return True

    async def confirm(self, names: Iterable[CabinetName]) -> bool:
        """Send these lamps the drives that they should have. Say whether a broken link had to be mended."""
        was_reopened = await on_each({name: self._sources[name].apply(self.drives[name]) for name in names})
        return any(was_reopened.values())

    async def reconnect(self, drives: Mapping[CabinetName, Drives]) -> None:
        """Connect the lamps again, with these drives. One that is there gets them, even while the other is not."""

        async def restore(name: CabinetName) -> None:
            await self._sources[name].connect()
            await self._sources[name].apply(self.drives[name])

        self._accept(drives)
        await on_each({name: restore(name) for name in self._sources})

    def _accept(self, drives: Mapping[CabinetName, Drives]) -> None:
        """Check these drives, and count their dose from now, since one lamp may take them while the other fails."""
        wanted = {name: drives[name] for name in self._sources if name in drives}
        for name, each in wanted.items():
            self.check(name, each, self.ceiling_lux)
        self._count_time()
        self.drives = self.drives | wanted

    def _count_time(self) -> None:
        now_s = self._clock.now_s()
        if self.ceiling_lux is not None:
            for light in self.drives.items():
                self._lit_s[light] += now_s - self._lit_since_s
        self._lit_since_s = now_s

    def shining(self) -> dict[CabinetName, Exposure]:
        """Give the exposure of each cabinet that is lit now."""
        return {name: self._exposure(name, drives) for name, drives in self.drives.items() if any(drives)}

    def note_dark(self) -> None:
        """Note that the daemon has darkened the lamps itself, as it must whatever state a job left."""
        self._count_time()
        self.drives = dark_drives(self._rig)

    def take_dose(self) -> tuple[dict[CabinetName, float], dict[CabinetName, float]]:
        """Return the lux-hours and the damage in J/m2 in each occupied cabinet, since this was last called."""
        self._count_time()
        lux_hours = dict.fromkeys(self.drives, 0.0)
        damage_j_m2 = dict.fromkeys(self.drives, 0.0)
        for (name, drives), lit_s in self._lit_s.items():
            exposure = self._exposure(name, drives)
            lux_hours[name] += exposure.lux * lit_s / 3600
            damage_j_m2[name] += exposure.damage_w_m2 * lit_s
        self._lit_s.clear()
        return lux_hours, damage_j_m2
