"""A job's lamps and meter, used together so that no light or reading is taken on trust."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from ..clock import Clock
from ..errors import InstrumentError, LostInstrumentError, TooDarkError
from ..instruments import CabinetName, Drives, Spectroradiometer
from ..records.events import NO_CHANGE_SEEN, Gap, Switched, Waiting
from ..records.recorder import Recorder
from ..spectrum import Spectrum
from ..study.rig import Rig
from .lamp_check import LampFollowCheck, differ
from .lamps import GuardedLamps
from .reconnect import MOST_RETURNS, Reconnector, warm_up_after_s

Lighting = Mapping[CabinetName, Drives]
_DARK_RETRIES = 2


class LampFault(NamedTuple):
    reason: str
    is_in_the_light: bool
    """Whether the meter found it, so that the lamp's replies until then prove nothing."""

    @classmethod
    def lost(cls) -> Self:
        return cls("a lamp was lost, and may have failed in view", is_in_the_light=False)

    @classmethod
    def unseen(cls, cabinet: CabinetName) -> Self:
        return cls(f"the meter did not see the {cabinet} lamp follow its drives", is_in_the_light=True)


async def _ignore(fault: LampFault) -> None:
    pass


class RawReading(NamedTuple):
    spectrum: Spectrum
    too_dark: bool
    """The meter gave no spectrum, so it is zeros."""


class Apparatus:
    def __init__(
        self,
        rig: Rig,
        lamps: GuardedLamps,
        meter: Spectroradiometer,
        reconnector: Reconnector,
        recorder: Recorder,
        clock: Clock,
    ) -> None:
        self._rig, self._lamps, self._meter, self._reconnector = rig, lamps, meter, reconnector
        self._recorder, self._clock, self._answered_at_s = recorder, clock, clock.now_s()
        self._lamp_checks = {name: LampFollowCheck(rig.cabinets[name].max_drive) for name in rig.cabinets.names}
        self._answering = [name for name in rig.cabinets.names if name not in rig.silent_lamps]
        self._is_kept_dark = False
        self.on_lamp_fault: Callable[[LampFault], Awaitable[None]] = _ignore
        """Hears of each fault before anyone is asked to mend it."""

    async def show(self, drives: Lighting, fallback: Lighting | None = None) -> bool:
        """Set these lamps, and return once their light is steady.

        `fallback` is for a light that must not simply come on once a lost lamp is back. False says that it was shown.
        """
        is_unbroken = await self.set_lamps(drives, fallback)
        steady_s = self._clock.now_s() + self._lamps.settle_s
        await self._recorder.emit(Switched(drives=self._lamps.drives))
        await self._clock.sleep_until(steady_s)
        return is_unbroken or fallback is None

    async def set_lamps(self, drives: Lighting, fallback: Lighting | None = None) -> bool:
        """Set them with no record and no settling. False if a lamp had been lost."""
        self._is_kept_dark = False
        return await self._through_loss(self._lamps.apply(drives), fallback or drives)

    async def keep_dark(self) -> bool:
        """Darken the lamps until they are next set, even a lost one that comes back. False if one did not answer."""
        self._is_kept_dark = True
        is_dark = await self._lamps.darken()
        await self._recorder.emit(Switched(drives=self._lamps.drives))
        return is_dark

    async def _through_loss(self, setting: Awaitable[bool], drives: Lighting) -> bool:
        """Wait for a lamp that is lost, and give it these drives. It may have been dark, so it warms up again."""

        async def restore() -> None:
            await self._lamps.reconnect({} if self._is_kept_dark else drives)

        try:
            was_reopened = await setting
        except InstrumentError as error:
            await self.on_lamp_fault(LampFault.lost())
            if not isinstance(error, LostInstrumentError):
                raise
            await self._reconnector.wait_out(error, restore)
        else:
            if not was_reopened:
                self._answered_at_s = self._clock.now_s()
                return True
            await self.on_lamp_fault(LampFault.lost())
            await self._recorder.emit(Gap(cause="A lamp's link was broken, and is mended.", duration_s=0, step=-1))
            await self._reconnector.survive(restore, restore)
        if self._is_kept_dark:
            await self._lamps.darken()
        else:
            await self._warm_up(dark_s=self._clock.now_s() - self._answered_at_s)
        return False

    async def _warm_up(self, dark_s: float) -> None:
        if warm_up_s := warm_up_after_s(dark_s, self._rig.warm_up_s):
            await self._recorder.emit(Waiting(text=f"The lamp is back, and warms up for {warm_up_s / 60:.0f} min."))
        await self._clock.sleep_until(self._clock.now_s() + warm_up_s + self._lamps.settle_s)
        self._answered_at_s = self._clock.now_s()

    async def read(self, cabinet: CabinetName) -> RawReading:
        """The caller must record it. It counts only if the lamps are still there afterwards."""
        drives, lamp_check = self._lamps.drives, self._lamp_checks[cabinet]
        for _ in range(MOST_RETURNS + 1):
            reading = await self._read_meter()
            for _ in range(_DARK_RETRIES * any(drives[cabinet])):  # zeros for a lit lamp need more than one word
                reading = await self._read_meter() if reading.too_dark else reading
            if not await self._through_loss(self._lamps.confirm(self._answering), drives):
                continue
            if self._lamps.ceiling_lux is None and lamp_check.doubts(drives[cabinet], reading.spectrum.values):
                await self._wait_until_it_follows(cabinet)
                await self.show(drives)
                reading = await self._read_meter()
            return reading
        raise LostInstrumentError("A lamp is lost during every reading. Check its power supply and cable.")

    async def _wait_until_it_follows(self, cabinet: CabinetName) -> None:
        async def flash() -> None:
            lamp, seen = self._rig.cabinets[cabinet], []
            for drive in (0, lamp.max_drive // 4):
                await self.show(self._lamps.drives | {cabinet: (drive,) * lamp.channels})
                seen.append((await self._read_meter()).spectrum.values)
            if not differ(*seen):
                raise LostInstrumentError(f"{cabinet} lamp: {NO_CHANGE_SEEN}. Check its cables.")

        try:
            await flash()
        except LostInstrumentError as error:
            await self.on_lamp_fault(LampFault.unseen(cabinet))
            await self._warm_up(await self._reconnector.wait_out(error, flash))

    async def _read_meter(self) -> RawReading:
        quantity = self._rig.geometry.meter_reads

        async def measure() -> RawReading:
            if self._rig.meter and self._rig.meter.instruction:
                await self._recorder.emit(Waiting(text=self._rig.meter.instruction))
            try:
                wavelength_nm, values = await self._meter.measure()
            except TooDarkError as error:
                return RawReading(Spectrum(grid := np.array(error.wavelength_nm), 0 * grid, quantity), True)
            return RawReading(Spectrum(wavelength_nm, values, quantity), False)

        async def restore() -> None:
            """What cut the meter off may have cut the lamps' power too."""
            await self._meter.connect()
            await self.show(self._lamps.drives)

        return await self._reconnector.survive(measure, restore)
