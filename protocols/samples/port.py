"""The spectrophotometer's port, with its white and black calibration whenever that is due."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from labctl.errors import InputError, LabError, NotCalibratedError
from labctl.formats.exhibit_table import WHITE_TILE
from labctl.job import Job
from labctl.records.events import Prompt, Waiting
from labctl.records.ledger import Ledger
from labctl.records.revisions import Standardised
from labctl.spectrum import Reflectance
from labctl.study.folder import Setup

from ..settings import SamplesOptions
from .tray import Ask, record

T = TypeVar("T")
_WHITE_READS = (0.7, 1.1)


class _ExpiredError(Exception):
    """The calibration ran out while a prompt waited."""


class OnPort:
    place = "on the port"

    def __init__(self, setup: Setup, ledger: Ledger, options: SamplesOptions) -> None:
        if (settings := setup.rig.spectrophotometer) is None:
            other = "measure with the meter, by --cabinet test" if setup.rig.meter else "run `labctl samples import`"
            raise InputError(f"rig.toml has no [spectrophotometer]. Add one, as in docs/instruments.md, or {other}.")
        if options.exhibit or options.max_lux:
            raise InputError("--exhibit and --max-lux go with --cabinet. Add that, or leave them out.")
        self._settings, self._on_port, self.notes = settings, "", list[str]()
        self._set_up = settings.model_dump(mode="json", exclude={"calibration_valid_h", "transcript", "timeout_s"})
        last = ledger.latest(Standardised)
        self._calibrated_at_s = (
            last.at_unix_s if last and last.settings == self._set_up and not options.calibrate else 0
        )

    async def begin(self, job: Job) -> None:
        assert job.spectrophotometer is not None
        self._job, self._instrument = job, job.spectrophotometer
        await self._calibrate_if_due()

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        async def ask_in_time(prompt: Prompt) -> None:
            await ask(prompt)
            if not self._is_fresh():
                raise _ExpiredError

        if name != self._on_port:
            await self._calibrate_if_due()
        try:
            return await self._read(name, text, ask_in_time)
        except (NotCalibratedError, _ExpiredError):  # it was switched off meanwhile, or left overnight
            await self._calibrate_if_due()
            return await self._read(name, f"Put {name!r} back {self.place}.", ask)

    async def idly(self, waiting: Awaitable[str]) -> str:
        return await waiting

    async def end(self) -> None:
        pass

    async def _patiently(self, action: Callable[[], Awaitable[T]]) -> T:
        return await self._job.reconnector.survive(action, self._instrument.connect)

    async def _read(self, name: str, text: str, ask: Callable[[Prompt], Awaitable[object]]) -> list[Reflectance]:
        async def place_and_measure() -> list[Reflectance]:
            """After an outage, no one knows what is on the port."""
            await ask(Prompt(text=text, on_port=name))
            if self._settings.instruction:
                await self._job.emit(Waiting(text=self._settings.instruction))
            return await self._instrument.measure()

        await record(self._job, name, readings := await self._patiently(place_and_measure))
        self._on_port = name
        return readings

    def _is_fresh(self) -> bool:
        return 0 <= time.time() - self._calibrated_at_s < 3600 * self._settings.calibration_valid_h

    async def _calibrate(self, step: str, text: str) -> None:
        await self._job.operator.ask(Prompt(text=f"Calibration is due. {text}", on_port=step))
        await self._instrument.calibrate(step)

    async def _calibrate_if_due(self) -> None:
        job, state = self._job, await self._patiently(self._instrument.calibration)
        if state.is_calibrated and self._is_fresh():
            return
        # From its first step, the old calibration is gone.
        await job.keep(Standardised(stamp=job.ledger.stamp, at_unix_s=0, settings=self._set_up))
        for step, text in state.steps.items():
            await self._patiently(partial(self._calibrate, step, text))
        text = "Put the white tile on the port, to check the calibration."
        for reading in await self._read(WHITE_TILE, text, job.operator.ask):
            mean = reading.values[(reading.wavelength_nm >= 450) & (reading.wavelength_nm <= 700)].mean()
            if not _WHITE_READS[0] < mean < _WHITE_READS[1]:
                raise LabError(
                    f"The white tile reads {mean:.1%}. Check that it was on the port both times, and any full_scale "
                    "in rig.toml. Then measure again."
                )
        self._calibrated_at_s = time.time()
        await job.keep(Standardised(stamp=job.ledger.stamp, at_unix_s=self._calibrated_at_s, settings=self._set_up))
