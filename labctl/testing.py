"""For a driver's own tests: the contract that every driver must meet.

Each check is given a driver that is not yet connected, and closes it. It fails with an AssertionError.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Protocol

import numpy as np

from .errors import InstrumentError, LostInstrumentError
from .instruments import Instrument, LightSource, LightSourceSettings, Spectrophotometer, Spectroradiometer
from .spectrum import GRID_NM, Floats, on_grid

_CANCEL_AFTER_S = 0.001
_INDEX_OF_530_NM = 150


class Cable(Protocol):
    """The cable of a simulated instrument, which loses its power and its settings with it."""

    def unplug(self) -> None: ...

    def replug(self) -> None: ...


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"A driver must {promise}.")


@asynccontextmanager
async def _connected(driver: Instrument) -> AsyncIterator[None]:
    """Connect a driver twice, as the daemon does at first and for each job, and close it at the end."""
    try:
        for _ in range(2):
            identity = await driver.connect()
            _require(isinstance(identity, str) and identity, "say what it found, each time that it connects")
        yield
    finally:
        await driver.close()


async def _cancel_midway(call: Awaitable[object]) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(call, _CANCEL_AFTER_S)


async def _check_outage(
    driver: Instrument, cable: Cable, call: Callable[[], Awaitable[object]], can_notice: bool = True
) -> None:
    """Make a call while the instrument is unplugged, and then connect again."""
    cable.unplug()
    try:
        await call()
        _require(not can_notice, "not report success while its instrument is unplugged")
    except InstrumentError as error:
        _require(isinstance(error, LostInstrumentError), "raise LostInstrumentError when its instrument is unplugged")
    cable.replug()
    await driver.connect()


async def check_light_source(
    lamp: LightSource, settings: LightSourceSettings, shown: Callable[[], Sequence[int]], cable: Cable | None = None
) -> None:
    """Check that a lamp's driver sets what it is given, also after a cancelled call and after an outage.

    `shown` gives the drives that the simulated lamp has now.
    """
    rng = np.random.default_rng(0)

    def random_drives() -> list[int]:
        return [int(drive) for drive in rng.integers(0, settings.max_drive + 1, settings.channels)]

    async def apply(drives: list[int]) -> None:
        """Set the drives, and check that the lamp has them."""
        await lamp.apply(drives)
        await asyncio.sleep(0 if settings.acknowledges else lamp.settle_s)
        on_lamp = list(shown())
        _require(on_lamp == drives, f"have set {drives} when `apply` returns, and the lamp has {on_lamp}")

    async with _connected(lamp):
        _require(lamp.settle_s >= 0, "have a settle_s")
        full = [settings.max_drive] * settings.channels
        ramp = [min(channel, settings.max_drive) for channel in range(settings.channels)]
        for drives in (full, ramp, random_drives(), random_drives()):
            await apply(drives)
        await _cancel_midway(lamp.apply(random_drives()))
        await apply(random_drives())
        if cable:
            await _check_outage(lamp, cable, lambda: lamp.apply(random_drives()), settings.acknowledges)
            await apply(random_drives())
        await apply([0] * settings.channels)


async def check_meter(meter: Spectroradiometer, show: Callable[[Floats], None], cable: Cable | None = None) -> None:
    """Check that a meter's driver reads the light of the moment, also after a cancelled call and after an outage.

    `show` puts a light before the simulated meter: SI values over 380-780 nm, of the quantity that it reads.
    """
    grids: list[Floats] = []

    async def read() -> None:
        """Show a light unlike any before it, so that a stale reading fails, and check what is read."""
        count = len(grids)
        light = 1e-3 * (1 + count) * (1.2 + np.sin(GRID_NM / 50 + count))
        show(light)
        wavelength_nm, values = await meter.measure()
        grids.append(wavelength_nm)
        _require(np.array_equal(wavelength_nm, grids[0]), "keep to one grid of wavelengths")
        inside = (min(wavelength_nm) <= GRID_NM) & (max(wavelength_nm) >= GRID_NM)
        is_right = np.allclose(on_grid(wavelength_nm, values)[inside], light[inside], atol=0.02 * light.max())
        _require(is_right, "return the light that is there now, in SI units per nm")

    async with _connected(meter):
        await read()
        await read()
        await _cancel_midway(meter.measure())
        await read()
        if cable:
            await _check_outage(meter, cable, meter.measure)
            await read()


async def check_spectrophotometer(
    instrument: Spectrophotometer, prepare: Callable[[str], None], place: Callable[[float], None]
) -> None:
    """Check that a spectrophotometer's driver calibrates, and then reads the sample of the moment.

    `prepare` does what a calibration step needs, and `place` puts a grey of that reflectance on the port.
    """
    async with _connected(instrument):
        for step in (await instrument.calibration()).steps:
            prepare(step)
            await instrument.calibrate(step)
        _require((await instrument.calibration()).is_calibrated, "be calibrated after its steps")
        for grey in (0.2, 0.6):
            await _cancel_midway(instrument.measure())
            await asyncio.sleep(0.05)
            place(grey)
            readings = await instrument.measure()
            _require(readings, "give a reading")
            for reading in readings:
                _require(reading.specular in ("SCI", "SCE", ""), "name the specular mode as SCI or SCE, if at all")
                reflectance = on_grid(reading.wavelength_nm, reading.values)[_INDEX_OF_530_NM]
                _require(abs(reflectance - grey) < 0.06, "give fresh fractions")
