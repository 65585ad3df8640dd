"""Measure named samples on the spectrophotometer, after its white and black calibration where that is due."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from labctl.errors import InputError, LabError, NotCalibratedError
from labctl.formats.exhibit_table import WHITE_TILE
from labctl.job import Job, Plan, Request
from labctl.light.surfaces import cielab
from labctl.records.events import Prompt, SampleRead, Waiting
from labctl.records.ledger import Ledger
from labctl.records.revisions import Standardised
from labctl.spectrum import Reflectance
from labctl.study.folder import Setup

from .settings import SamplesOptions

T = TypeVar("T")
_WHITE_READS = (0.7, 1.1)
_BRIGHTEST = 3


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    options, settings = SamplesOptions(**request.options), setup.rig.spectrophotometer
    if settings is None:
        raise InputError("rig.toml has no [spectrophotometer]. Add one, as docs/instruments.md describes.")
    if not (options.names or options.calibrate):
        raise InputError("Name the samples to measure, or ask for --calibrate alone.")
    set_up = settings.model_dump(mode="json", exclude={"calibration_valid_h", "transcript", "timeout_s"})
    last = ledger.latest(Standardised)
    calibrated_at_s = last.at_unix_s if last and last.settings == set_up and not options.calibrate else 0
    return Plan(_Tray(options.names, set_up, calibrated_at_s).run, instruments=("spectrophotometer",))


@dataclass
class _Tray:
    names: list[str]
    set_up: dict[str, Any]
    calibrated_at_s: float

    async def run(self, job: Job) -> dict[str, Any]:
        assert job.spectrophotometer is not None
        self._job, self._instrument, rows = job, job.spectrophotometer, list[dict[str, Any]]()
        await self._calibrate_if_due()
        for done, name in enumerate(self.names):
            await job.progress(done, len(self.names), name)
            for reading in await self._measure(name):
                about = {key: getattr(reading, key) for key in ("specular", "aperture", "uv", "warning")}
                rows.append({"name": name, **about, "lab": await job.compute(cielab, reading)})
        await job.progress(len(self.names), len(self.names), "measured")
        return {"run": job.name, "simulated": job.setup.rig.simulated, "samples": rows}

    async def _patiently(self, action: Callable[[], Awaitable[T]]) -> T:
        return await self._job.outages.survive(action, self._instrument.connect)

    async def _measure(self, name: str) -> list[Reflectance]:
        await self._calibrate_if_due()
        try:
            return await self._read(name, f"Put {name!r} on the port.")
        except NotCalibratedError:  # it was switched off meanwhile
            await self._calibrate_if_due()
            return await self._read(name, f"Put {name!r} on the port.")

    async def _read(self, name: str, text: str) -> list[Reflectance]:
        job, settings = self._job, self._job.setup.rig.spectrophotometer

        async def place_and_measure() -> list[Reflectance]:
            """After an outage, no one knows what is on the port."""
            await job.desk.ask(Prompt(text=text, on_port=name))
            if settings and settings.instruction:
                await job.emit(Waiting(text=settings.instruction))
            return await self._instrument.measure()

        readings = await self._patiently(place_and_measure)
        if (highest := max(each.values.max() for each in readings)) > _BRIGHTEST:
            raise LabError(f"{name!r} reads {highest:.0%}. Check full_scale in rig.toml, and calibrate again.")
        await job.emit(*(SampleRead(**vars(each) | {"name": name, "name_in_file": each.name}) for each in readings))
        return readings

    async def _calibrate(self, step: str, text: str) -> None:
        await self._job.desk.ask(Prompt(text=f"Calibration is due. {text}", on_port=step))
        await self._instrument.calibrate(step)

    async def _calibrate_if_due(self) -> None:
        job, settings = self._job, self._job.setup.rig.spectrophotometer
        assert settings is not None
        state = await self._patiently(self._instrument.calibration)
        if state.is_calibrated and 0 <= time.time() - self.calibrated_at_s < 3600 * settings.calibration_valid_h:
            return
        # From its first step, the old calibration is gone.
        await job.keep(Standardised(stamp=job.ledger.stamp, at_unix_s=0, settings=self.set_up))
        for step, text in state.steps.items():
            await self._patiently(partial(self._calibrate, step, text))
        for reading in await self._read(WHITE_TILE, "Put the white tile on the port, to check the calibration."):
            mean = reading.values[(reading.wavelength_nm >= 450) & (reading.wavelength_nm <= 700)].mean()
            if not _WHITE_READS[0] < mean < _WHITE_READS[1]:
                raise LabError(
                    f"The white tile reads {mean:.1%}. Check that it was on the port both times, and any full_scale "
                    "in rig.toml. Then measure again."
                )
        self.calibrated_at_s = time.time()
        await job.keep(Standardised(stamp=job.ledger.stamp, at_unix_s=self.calibrated_at_s, settings=self.set_up))
