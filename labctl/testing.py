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


class Cable(Protocol):
    """Of a simulated instrument, which loses its power and its settings with it."""

    def unplug(self) -> None: ...

    def replug(self) -> None: ...


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"A driver must {promise}.")


@asynccontextmanager
async def _connected(driver: Instrument) -> AsyncIterator[None]:
    try:
        for _ in ("at first", "for each job"):
            identity = await driver.connect()
            _require(isinstance(identity, str) and identity, "say what it found, each time that it connects")
        yield
    finally:
        await driver.close()


async def _cancel_midway(call: Awaitable[object]) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(call, 0.001)


async def _outage(driver: Instrument, cable: Cable, call: Callable[[], Awaitable[object]], shows: bool = True) -> None:
    cable.unplug()
    try:
        await call()
        _require(not shows, "not report success while its instrument is unplugged")
    except InstrumentError as error:
        _require(isinstance(error, LostInstrumentError), "raise LostInstrumentError when its instrument is unplugged")
    cable.replug()
    await driver.connect()


async def check_light_source(
    lamp: LightSource, settings: LightSourceSettings, shown: Callable[[], Sequence[int]], cable: Cable | None = None
) -> None:
    """`shown` gives the drives that the simulated lamp has now."""
    rng = np.random.default_rng(0)

    def varied() -> list[int]:
        return [*map(int, rng.integers(0, settings.max_drive + 1, settings.channels))]

    async def apply(drives: list[int]) -> None:
        await lamp.apply(drives)
        await asyncio.sleep(0 if settings.acknowledges else lamp.settle_s)
        _require([*shown()] == drives, f"have set {drives} when `apply` returns, and the lamp has {[*shown()]}")

    async with _connected(lamp):
        _require(lamp.settle_s >= 0, "have a settle_s")
        for drives in ([settings.max_drive] * settings.channels, [*range(settings.channels)], varied(), varied()):
            await apply([min(drive, settings.max_drive) for drive in drives])
        await _cancel_midway(lamp.apply(varied()))
        await apply(varied())
        if cable:
            await _outage(lamp, cable, lambda: lamp.apply(varied()), settings.acknowledges)
            await apply(varied())
        await apply([0] * settings.channels)


async def check_meter(meter: Spectroradiometer, show: Callable[[Floats], None], cable: Cable | None = None) -> None:
    """`show` puts a light before the simulated meter: SI values over 380-780 nm, of the quantity that it reads."""
    grids: list[Floats] = []

    async def read() -> None:
        light = 1e-3 * (1 + len(grids)) * (1.2 + np.sin(GRID_NM / 50 + len(grids)))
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
            await _outage(meter, cable, meter.measure)
            await read()


async def check_spectrophotometer(
    instrument: Spectrophotometer, prepare: Callable[[str], None], place: Callable[[float], None]
) -> None:
    """`prepare` does what a calibration step needs, and `place` puts a grey of that reflectance on the port."""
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
            for each in readings:
                _require(each.specular in ("SCI", "SCE", ""), "name the specular mode as SCI or SCE, if at all")
                _require(abs(on_grid(each.wavelength_nm, each.values)[150] - grey) < 0.06, "give fresh fractions")
