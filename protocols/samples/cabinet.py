"""The meter in a cabinet: each sample against the white tile, under the flattest light that its ceiling allows."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import NamedTuple

import numpy as np

from labctl.errors import InputError, LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.job.lamps import RefusedLightError, dark_drives
from labctl.light import white
from labctl.records.events import Note, Prompt
from labctl.records.revisions import Calibration, ChannelRamp, LampCalibration
from labctl.records.samples import latest_samples
from labctl.records.trays import SampleReopened
from labctl.samples.masks import BANDS_NM, WhiteReference, describe_ranges, masked_ranges
from labctl.settings import name_unknown
from labctl.spectrum import GRID_NM, Floats, Reflectance
from labctl.study.config import CEILING_MARGIN, ExhibitSettings
from labctl.study.folder import Setup

from ..manual import IDLE_LIMIT_MIN
from ..meter import meter_prompt, place_meter, uncalibrated_probe, wait_until_steady
from ..settings import SamplesOptions
from .station import Ask, OpenStation, Station, record_readings

_IS_IN_FLAT_RANGE = (GRID_NM >= 400) & (GRID_NM <= 730)
_HIGHEST_SHARE = 0.8
"""Of any channel's full light."""
_WHITE_READINGS = 4
_WHITE_VALID_S = 600
_GLARE_REFLECTANCE = 1.2

# Changes of the white tile's reading from one check to the next.
_CHANGE_THAT_VOIDS_SAMPLES = 0.01
_CHANGE_THAT_ENDS_THE_JOB = 0.1


def flattest_drives(lamp: LampCalibration, lux: float) -> Drives:
    """Find the drives whose light is nearest to equal energy, at no more than this illuminance of its own."""
    from scipy.optimize import nnls

    full_spectra = np.array([ramp.irradiance[-1] for ramp in lamp.ramps])
    for channel in lamp.dead_channels:
        full_spectra[channel - 1] = 0
    flat = np.ones(_IS_IN_FLAT_RANGE.sum())
    shares, _ = nnls(full_spectra.T[_IS_IN_FLAT_RANGE] / full_spectra.max(), flat)
    shares *= min(lux / _lux(shares @ full_spectra), _HIGHEST_SHARE / shares.max())
    return tuple(_drive_for_share(ramp, share) for ramp, share in zip(lamp.ramps, shares, strict=True))


def _drive_for_share(ramp: ChannelRamp, share: float) -> int:
    """Interpolate the drive at which a channel gives this share of its full light."""
    if not share:
        return 0
    outputs = np.r_[0, np.maximum.accumulate(ramp.irradiance.sum(axis=1))]
    drives = np.r_[0, ramp.drives]
    return int(np.interp(share * outputs[-1], outputs, drives))


def _lux(irradiance: Floats) -> float:
    return float(white.lux(irradiance))


def prepare_cabinet_station(
    setup: Setup, calibration: Calibration, cabinet: CabinetName, options: SamplesOptions
) -> OpenStation:
    """Check that the rig and the options allow samples to be measured in this cabinet."""
    _ = setup.rig.cabinets[cabinet]  # names a lamp that the rig lacks
    if setup.rig.geometry.meter_reads != "radiance":
        raise InputError("A meter that reads irradiance cannot see a sample. Set it up for radiance, in [geometry].")
    if options.calibrate:
        raise InputError("--calibrate is the spectrophotometer's. In a cabinet the white tile is always read.")
    max_lux = _ceiling_lux(setup, options)
    lamp = calibration.lamps[cabinet]
    if lamp.room_lux >= max_lux / CEILING_MARGIN:
        raise InputError(f"The room alone gives {lamp.room_lux:.1f} lx, and the ceiling is {max_lux:g}.")
    return partial(_open_station, cabinet, lamp, options.exhibit, max_lux)


def _ceiling_lux(setup: Setup, options: SamplesOptions) -> float:
    """Find the lowest ceiling that applies: --max-lux, and that of the exhibit or of any sample that is one."""
    ceilings = {exhibit.name: exhibit.max_lux for exhibit in setup.study.exhibits}
    if options.exhibit is None:
        if options.max_lux is None:
            raise InputError("Say how much light the samples may take: --max-lux 200, or --exhibit NAME for its own.")
        samples_ceilings = [ceilings[name] for name in options.names if name in ceilings]
        return min([options.max_lux, *samples_ceilings])
    if options.exhibit not in ceilings:
        raise InputError(f"study.toml: {name_unknown('exhibit', options.exhibit, ceilings)}")
    return min(ceilings[options.exhibit], options.max_lux or np.inf)


class _TileReading(NamedTuple):
    white: WhiteReference
    at_s: float


async def _read_tile(job: Job, cabinet: CabinetName) -> _TileReading:
    readings = [await job.measure(cabinet, "white tile") for _ in range(_WHITE_READINGS)]
    averaged = await job.compute(WhiteReference.of, np.array(readings))
    return _TileReading(averaged, job.clock.now_s())


async def _open_station(
    cabinet: CabinetName, lamp: LampCalibration, exhibit: str | None, max_lux: float, job: Job
) -> Station:
    """Warm the lamp up and measure its light, before anything that it could harm goes in."""
    await job.fill_cabinets(None, Prompt(text="Take every exhibit and sample out of the cabinets."))
    baseline = await place_meter(job, cabinet, uncalibrated_probe(job.setup.rig))
    await job.show(dark_drives(job.setup.rig))
    room_lux = await job.compute(_lux, baseline.room)
    lamp_lux = max(max_lux / CEILING_MARGIN - room_lux, 0)
    drives = await job.compute(flattest_drives, lamp, lamp_lux)
    await wait_until_steady(job, cabinet, drives, done=0, total=1)

    tile = await _read_tile(job, cabinet)
    lux = await job.compute(_lux, tile.white.irradiance)
    job.lamps.learn(cabinet, drives, lux, tile.white.irradiance)
    try:
        job.lamps.check(cabinet, drives, max_lux)
    except RefusedLightError as error:
        raise LabError(f"{error.fact} Dim the room, or run `labctl calibrate`.") from error

    note = f"The light was {lux:.0f} lx."
    masked = masked_ranges(BANDS_NM, np.where(tile.white.is_strong, 0, np.nan))
    if masked:
        note += f" Too weak, and so masked: {describe_ranges(masked)}."
    return _CabinetStation(job, cabinet, exhibit, max_lux, tile, note)


class _CabinetStation:
    """A lit cabinet as a station. Its white tile is read again every so often, and at the end."""

    def __init__(
        self, job: Job, cabinet: CabinetName, exhibit: str | None, max_lux: float, tile: _TileReading, note: str
    ) -> None:
        self.place = f"in the tile's place in the {cabinet} cabinet"
        self.notes = [note]
        self._job = job
        self._cabinet = cabinet
        self._exhibit = exhibit
        self._max_lux = max_lux
        self._tile = tile
        self._tile_factor = np.pi / job.setup.rig.geometry.irradiance_per_reading()
        self._in_light = ""
        self._names_since_tile: list[str] = []

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        """Read a sample against the white tile, and count its dose as its exhibit's or its own."""
        job = self._job
        if job.clock.now_s() - self._tile.at_s > _WHITE_VALID_S:
            await self._check_tile()
            text = f"Put {name!r} {self.place}."
        exposed = self._exhibit or name
        if exposed != self._in_light:  # it is in the light before anyone confirms that
            await job.fill_cabinets(ExhibitSettings(name=exposed, max_lux=self._max_lux), None)
            self._in_light = exposed
        await ask(Prompt(text=text, meter_in=self._cabinet, on_port=name))

        reading = await job.measure(self._cabinet, "sample")
        if not reading.any():
            raise LabError(f"{name!r} is too dark for the meter. Lengthen its exposure, or resume and skip that one.")
        values = self._tile.white.reflectance(reading, self._tile_factor)
        warning = ""
        if np.nanmax(values) > _GLARE_REFLECTANCE:
            warning = "it outshines the white tile, as glare does"
        found = [Reflectance(BANDS_NM, values, mode=f"{self._cabinet} cabinet", warning=warning, geometry="cabinet")]
        await record_readings(job, name, found)
        if name not in self._names_since_tile:
            self._names_since_tile.append(name)
        return found

    async def _check_tile(self) -> None:
        """Read the white tile again. If the light has changed, void the samples since its last reading."""
        job = self._job
        text = meter_prompt(job.setup.rig, f"back in the {self._cabinet} cabinet")
        await self.wait_for_operator(job.operator.ask(Prompt(text=text, meter_in=self._cabinet)))
        earlier = self._tile
        self._tile = await _read_tile(job, self._cabinet)
        change = earlier.white.change_to(self._tile.white)
        if change > _CHANGE_THAT_VOIDS_SAMPLES and self._names_since_tile:
            warning = f"the white tile's readings before and after differ by {change:.1%}"
            await self._void_samples(self._names_since_tile, warning)
        if change > _CHANGE_THAT_ENDS_THE_JOB:
            raise LabError(f"The white tile's reading has changed by {change:.0%}. Check its place, and the lights.")
        self._names_since_tile = []

    async def _void_samples(self, names: list[str], warning: str) -> None:
        """Take samples whose light was in doubt out of the library. `samples restore` brings them back, marked."""
        job = self._job
        latest = await asyncio.to_thread(latest_samples, job.ledger)
        removed = [
            sample.warned(warning).model_copy(update={"removed": True})
            for sample in latest.values()
            if sample.source == job.name and sample.name in names
        ]
        await job.add_to_ledger(*removed)
        note = f"MEASURE AGAIN {', '.join(names)}: {warning}. They are out of the library."
        self.notes.append(note)
        reopenings = [SampleReopened(name=name) for name in names]
        await job.emit(Note(text=note), *reopenings)

    async def wait_for_operator(self, answer: Awaitable[str]) -> str:
        """Wait for the operator, and end the job if none comes, since the lamp is on."""
        try:
            async with asyncio.timeout(60 * IDLE_LIMIT_MIN):
                return await answer
        except TimeoutError:
            raise LabError(f"No one answered for {IDLE_LIMIT_MIN} min, so the lamp is dark.") from None

    async def end(self) -> None:
        """Check the white tile once more, darken the lamp, and have the cabinet emptied."""
        if self._names_since_tile:
            await self._check_tile()
        await self._job.show(dark_drives(self._job.setup.rig))
        await self._job.fill_cabinets(None, Prompt(text="The lamp is dark. Take everything out of the cabinet."))
