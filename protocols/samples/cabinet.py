"""The meter in a cabinet: each sample against the white tile, under the flattest light that its ceiling allows."""

import asyncio
from collections.abc import Awaitable

import numpy as np

from labctl.errors import InputError, LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.job.lamps import RefusedLightError, dark_drives
from labctl.light import white
from labctl.records.events import Note, Prompt
from labctl.records.revisions import Calibration, LampCalibration
from labctl.records.samples import latest_samples
from labctl.records.trays import SampleReopened
from labctl.samples.masks import BANDS_NM, White, in_words, masked_ranges
from labctl.settings import name_unknown
from labctl.spectrum import GRID_NM, Floats, Reflectance
from labctl.study.config import CEILING_MARGIN, ExhibitSettings
from labctl.study.folder import Setup

from ..manual import IDLE_LIMIT_MIN
from ..meter import meter_prompt, place_meter, plain_probe, wait_until_steady
from ..settings import SamplesOptions
from .tray import Ask, record

_FLAT_NM = (GRID_NM >= 400) & (GRID_NM <= 730)
_HIGHEST_SHARE = 0.8
"""Of any channel's full light."""
_WHITE_READINGS = 4
_WHITE_HOLDS_S = 600
_MOST_DRIFT = 0.01
_OTHER_LIGHT = 0.1
_GLARE = 1.2


def flattest_drives(lamp: LampCalibration, lux: float) -> Drives:
    """The nearest to equal energy, at no more than this illuminance of its own."""
    from scipy.optimize import nnls

    full = np.array([ramp.irradiance[-1] * (n not in lamp.dead_channels) for n, ramp in enumerate(lamp.ramps, 1)])
    shares = nnls(full.T[_FLAT_NM] / full.max(), np.ones(_FLAT_NM.sum()))[0]
    shares *= min(lux / float(white.lux(shares @ full)), _HIGHEST_SHARE / shares.max())
    outputs = [np.r_[0, np.maximum.accumulate(ramp.irradiance.sum(axis=1))] for ramp in lamp.ramps]
    return tuple(
        int(np.interp(share * output[-1], output, np.r_[0, ramp.drives])) if share else 0
        for share, output, ramp in zip(shares, outputs, lamp.ramps, strict=True)
    )


class InCabinet:
    def __init__(self, setup: Setup, calibration: Calibration, cabinet: CabinetName, options: SamplesOptions) -> None:
        _ = setup.rig.cabinets[cabinet]  # names a lamp that the rig lacks
        if setup.rig.geometry.meter_reads != "radiance":
            raise InputError(
                "A meter that reads irradiance cannot see a sample. Set it up for radiance, in [geometry]."
            )
        if options.calibrate:
            raise InputError("--calibrate is the spectrophotometer's. In a cabinet the white tile is always read.")
        self._exhibit, self._max_lux = options.exhibit, _ceiling_lux(setup, options)
        self._cabinet, self._lamp, self._in_light = cabinet, calibration.lamps[cabinet], ""
        self._tile_factor = np.pi / setup.rig.geometry.irradiance_per_reading()
        self.place, self.notes = f"in the tile's place in the {cabinet} cabinet", list[str]()
        self._since_white: dict[str, None] = {}
        if self._lamp.room_lux >= self._max_lux / CEILING_MARGIN:
            raise InputError(
                f"The room alone gives {self._lamp.room_lux:.1f} lx, and the ceiling is {self._max_lux:g}."
            )

    async def begin(self, job: Job) -> None:
        """The lamp warms up, and its light is measured, before anything that it could harm goes in."""
        self._job, cabinet = job, self._cabinet
        await job.fill_cabinets(None, Prompt(text="Take every exhibit and sample out of the cabinets."))
        sighting = await place_meter(job, cabinet, plain_probe(job.setup.rig))
        await job.show(dark_drives(job.setup.rig))
        room_lux = await job.compute(_lux, sighting.room)
        drives = await job.compute(flattest_drives, self._lamp, max(self._max_lux / CEILING_MARGIN - room_lux, 0))
        await wait_until_steady(job, cabinet, drives, 0, 1)
        await self._read_white()
        lux = await job.compute(_lux, self._white.irradiance)
        job.lamps.learn(cabinet, drives, lux, self._white.irradiance)
        try:
            job.lamps.check(cabinet, drives, self._max_lux)
        except RefusedLightError as error:
            raise LabError(f"{error.fact} Dim the room, or run `labctl calibrate`.") from error
        masked = masked_ranges(BANDS_NM, np.where(self._white.is_strong, 0, np.nan))
        self.notes.append(
            f"The light was {lux:.0f} lx." + f" Too weak, and so masked: {in_words(masked)}." * bool(masked)
        )

    async def _read_white(self) -> None:
        readings = [await self._job.measure(self._cabinet, "white tile") for _ in range(_WHITE_READINGS)]
        self._white, self._white_at_s = await self._job.compute(White.of, np.array(readings)), self._job.clock.now_s()

    async def _check_white(self) -> None:
        job, before, names = self._job, self._white, [*self._since_white]
        text = meter_prompt(job.setup.rig, f"back in the {self._cabinet} cabinet")
        await self.idly(job.operator.ask(Prompt(text=text, meter_in=self._cabinet)))
        await self._read_white()
        if (change := before.change_to(self._white)) > _MOST_DRIFT and names:
            await self._doubt(names, f"the white tile's readings before and after differ by {change:.1%}")
        if change > _OTHER_LIGHT:
            raise LabError(f"The white tile's reading has changed by {change:.0%}. Check its place, and the lights.")
        self._since_white.clear()

    async def _doubt(self, names: list[str], warning: str) -> None:
        """Take samples whose light was in doubt out of the library. `samples restore` brings them back, marked."""
        job = self._job
        latest = (await asyncio.to_thread(latest_samples, job.ledger)).values()
        doubted = (each.warned(warning) for each in latest if each.source == job.name and each.name in names)
        await job.keep(*(each.model_copy(update={"removed": True}) for each in doubted))
        self.notes.append(text := f"MEASURE AGAIN {', '.join(names)}: {warning}. They are out of the library.")
        await job.emit(Note(text=text), *(SampleReopened(name=name) for name in names))

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        job, owner = self._job, self._exhibit or name
        if job.clock.now_s() - self._white_at_s > _WHITE_HOLDS_S:
            await self._check_white()
            text = f"Put {name!r} {self.place}."
        if owner != self._in_light:  # it is in the light before anyone confirms that
            await job.fill_cabinets(ExhibitSettings(name=owner, max_lux=self._max_lux), None)
            self._in_light = owner
        await ask(Prompt(text=text, meter_in=self._cabinet, on_port=name))
        if not (reading := await job.measure(self._cabinet, "sample")).any():
            raise LabError(f"{name!r} is too dark for the meter. Lengthen its exposure, or resume and skip that one.")
        values = self._white.reflectance(reading, self._tile_factor)
        warning = "it outshines the white tile, as glare does" * bool(np.nanmax(values) > _GLARE)
        found = [Reflectance(BANDS_NM, values, mode=f"{self._cabinet} cabinet", warning=warning, geometry="cabinet")]
        await record(job, name, found)
        self._since_white[name] = None
        return found

    async def idly(self, waiting: Awaitable[str]) -> str:
        try:
            async with asyncio.timeout(60 * IDLE_LIMIT_MIN):
                return await waiting
        except TimeoutError:
            raise LabError(f"No one answered for {IDLE_LIMIT_MIN} min, so the lamp is dark.") from None

    async def end(self) -> None:
        if self._since_white:
            await self._check_white()
        await self._job.show(dark_drives(self._job.setup.rig))
        await self._job.fill_cabinets(None, Prompt(text="The lamp is dark. Take everything out of the cabinet."))


def _lux(irradiance: Floats) -> float:
    return float(white.lux(irradiance))


def _ceiling_lux(setup: Setup, options: SamplesOptions) -> float:
    ceilings = {exhibit.name: exhibit.max_lux for exhibit in setup.study.exhibits}
    if options.exhibit is None:
        if options.max_lux is None:
            raise InputError("Say how much light the samples may take: --max-lux 200, or --exhibit NAME for its own.")
        return min([options.max_lux, *(ceilings[name] for name in options.names if name in ceilings)])
    if options.exhibit not in ceilings:
        raise InputError(f"study.toml: {name_unknown('exhibit', options.exhibit, ceilings)}")
    return min(ceilings[options.exhibit], options.max_lux or np.inf)
