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
from .lamp_check import LampFollowCheck, spectra_differ
from .lamps import GuardedLamps
from .reconnect import MOST_RETURNS, Reconnector, warm_up_after_s

DrivesByCabinet = Mapping[CabinetName, Drives]
_DARK_RETRIES = 2


class LampFault(NamedTuple):
    """A sign that a lamp may not have given the light that it was set to."""

    reason: str
    is_seen_by_meter: bool
    """Whether the meter found it, so that the lamp's replies until then prove nothing."""

    @classmethod
    def lost(cls) -> Self:
        return cls("a lamp was lost, and may have failed in view", is_seen_by_meter=False)

    @classmethod
    def unseen(cls, cabinet: CabinetName) -> Self:
        return cls(f"the meter did not see the {cabinet} lamp follow its drives", is_seen_by_meter=True)


async def _ignore(fault: LampFault) -> None:
    pass


class MeterReading(NamedTuple):
    spectrum: Spectrum
    too_dark: bool
    """The meter gave no spectrum, so it is zeros."""


class Apparatus:
    """The lamps and the meter. A call waits for one that is lost, and goes on when it is back."""

    def __init__(
        self,
        rig: Rig,
        lamps: GuardedLamps,
        meter: Spectroradiometer,
        reconnector: Reconnector,
        recorder: Recorder,
        clock: Clock,
    ) -> None:
        self._rig = rig
        self._lamps = lamps
        self._meter = meter
        self._reconnector = reconnector
        self._recorder = recorder
        self._clock = clock
        self._answered_at_s = clock.now_s()
        """When the lamps were last known to be there."""
        self._lamp_checks = {name: LampFollowCheck(rig.cabinets[name].max_drive) for name in rig.cabinets.names}
        self._replying_lamps = [name for name in rig.cabinets.names if name not in rig.silent_lamps]
        self._is_kept_dark = False
        self.on_lamp_fault: Callable[[LampFault], Awaitable[None]] = _ignore
        """Hears of each fault before anyone is asked to mend it."""

    async def show(self, drives: DrivesByCabinet, fallback: DrivesByCabinet | None = None) -> bool:
        """Set these lamps, and return once their light is steady.

        `fallback` is for a light that must not simply come on once a lost lamp is back. The result is False if the
        fallback was shown in its place.
        """
        is_unbroken = await self.set_lamps(drives, fallback)
        steady_s = self._clock.now_s() + self._lamps.settle_s
        await self._recorder.emit(Switched(drives=self._lamps.drives))
        await self._clock.sleep_until(steady_s)
        return is_unbroken or fallback is None

    async def set_lamps(self, drives: DrivesByCabinet, fallback: DrivesByCabinet | None = None) -> bool:
        """Set these lamps with no record and no settling. Return False if a lamp had been lost."""
        self._is_kept_dark = False
        return await self._send_or_recover(self._lamps.apply(drives), fallback or drives)

    async def keep_dark(self) -> bool:
        """Darken the lamps until they are next set, even a lost one that comes back. Say whether all answered."""
        self._is_kept_dark = True
        is_dark = await self._lamps.darken()
        await self._recorder.emit(Switched(drives=self._lamps.drives))
        return is_dark

    async def _send_or_recover(self, sending: Awaitable[bool], drives: DrivesByCabinet) -> bool:
        """Await a command to the lamps, and say whether it went through with no link broken.

        A lamp that is lost is waited for, and then given `drives`. It may have been dark, so it warms up again.
        """

        async def restore() -> None:
            await self._lamps.reconnect({} if self._is_kept_dark else drives)

        try:
            was_reopened = await sending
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
            await self._reconnector.retry_after_loss(restore, restore)
        if self._is_kept_dark:
            await self._lamps.darken()
        else:
            await self._warm_up(dark_s=self._clock.now_s() - self._answered_at_s)
        return False

    async def _warm_up(self, dark_s: float) -> None:
        warm_up_s = warm_up_after_s(dark_s, self._rig.warm_up_s)
        if warm_up_s:
            await self._recorder.emit(Waiting(text=f"The lamp is back, and warms up for {warm_up_s / 60:.0f} min."))
        await self._clock.sleep_until(self._clock.now_s() + warm_up_s + self._lamps.settle_s)
        self._answered_at_s = self._clock.now_s()

    async def read(self, cabinet: CabinetName) -> MeterReading:
        """Take a reading, which the caller must record. It counts only if the lamps are still there afterwards."""
        drives = self._lamps.drives
        lamp_check = self._lamp_checks[cabinet]
        for _ in range(MOST_RETURNS + 1):
            reading = await self._read_meter()
            if any(drives[cabinet]):
                reading = await self._read_again_while_too_dark(reading)
            lamps_are_there = await self._send_or_recover(self._lamps.confirm(self._replying_lamps), drives)
            if not lamps_are_there:
                continue
            cabinets_are_empty = self._lamps.ceiling_lux is None
            if cabinets_are_empty and lamp_check.is_suspect(drives[cabinet], reading.spectrum.values):
                await self._wait_until_lamp_follows(cabinet)
                await self.show(drives)
                reading = await self._read_meter()
            return reading
        raise LostInstrumentError("A lamp is lost during every reading. Check its power supply and cable.")

    async def _read_again_while_too_dark(self, reading: MeterReading) -> MeterReading:
        """Repeat a reading of no light, since one alone is not to be believed of a lit lamp."""
        for _ in range(_DARK_RETRIES):
            if reading.too_dark:
                reading = await self._read_meter()
        return reading

    async def _wait_until_lamp_follows(self, cabinet: CabinetName) -> None:
        """Flash the lamp. If the meter sees no change, treat the lamp as lost until it does."""

        async def flash() -> None:
            lamp = self._rig.cabinets[cabinet]
            spectra = []
            for drive in (0, lamp.max_drive // 4):
                await self.show(self._lamps.drives | {cabinet: (drive,) * lamp.channels})
                reading = await self._read_meter()
                spectra.append(reading.spectrum.values)
            if not spectra_differ(*spectra):
                raise LostInstrumentError(f"{cabinet} lamp: {NO_CHANGE_SEEN}. Check its cables.")

        try:
            await flash()
        except LostInstrumentError as error:
            await self.on_lamp_fault(LampFault.unseen(cabinet))
            away_s = await self._reconnector.wait_out(error, flash)
            await self._warm_up(dark_s=away_s)

    async def _read_meter(self) -> MeterReading:
        """Read the meter once, waiting for it if it is lost."""
        quantity = self._rig.geometry.meter_reads

        async def measure() -> MeterReading:
            if self._rig.meter and self._rig.meter.instruction:
                await self._recorder.emit(Waiting(text=self._rig.meter.instruction))
            try:
                wavelength_nm, values = await self._meter.measure()
            except TooDarkError as error:
                grid_nm = np.array(error.wavelength_nm)
                return MeterReading(Spectrum(grid_nm, np.zeros_like(grid_nm), quantity), too_dark=True)
            return MeterReading(Spectrum(wavelength_nm, values, quantity), too_dark=False)

        async def restore() -> None:
            await self._meter.connect()
            await self.show(self._lamps.drives)  # what cut the meter off may have cut the lamps' power too

        return await self._reconnector.retry_after_loss(measure, restore)
