"""The spectrophotometer's port, with its white and black calibration whenever that is due."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from labctl.errors import InputError, LabError, NotCalibratedError
from labctl.formats.exhibit_table import WHITE_TILE
from labctl.instruments import SpectrophotometerSettings
from labctl.job import Job
from labctl.records.events import Prompt, Waiting
from labctl.records.ledger import Ledger
from labctl.records.revisions import Standardised
from labctl.spectrum import Reflectance
from labctl.study.folder import Setup

from ..settings import SamplesOptions
from .station import Ask, OpenStation, Station, record_readings

T = TypeVar("T")
_LOWEST_WHITE = 0.7
_HIGHEST_WHITE = 1.1


class _CalibrationExpiredError(Exception):
    """The calibration ran out while a prompt waited."""


def prepare_port_station(setup: Setup, ledger: Ledger, options: SamplesOptions) -> OpenStation:
    """Check that the rig and the options suit the spectrophotometer, and look up its last calibration."""
    settings = setup.rig.spectrophotometer
    if settings is None:
        other = "measure with the meter, by --cabinet test" if setup.rig.meter else "run `labctl samples import`"
        raise InputError(f"rig.toml has no [spectrophotometer]. Add one, as in docs/instruments.md, or {other}.")
    if options.exhibit or options.max_lux:
        raise InputError("--exhibit and --max-lux go with --cabinet. Add that, or leave them out.")
    last = ledger.latest(Standardised)
    calibrated_at_s = 0.0
    if last and last.settings == _calibrated_settings(settings) and not options.calibrate:
        calibrated_at_s = last.at_unix_s
    return partial(_open_station, settings, calibrated_at_s)


def _calibrated_settings(settings: SpectrophotometerSettings) -> dict[str, Any]:
    """Pick the settings whose change calls for a new calibration."""
    return settings.model_dump(mode="json", exclude={"calibration_valid_h", "transcript", "timeout_s"})


async def _open_station(settings: SpectrophotometerSettings, calibrated_at_s: float, job: Job) -> Station:
    station = _PortStation(job, settings, calibrated_at_s)
    await station.calibrate_if_due()
    return station


class _PortStation:
    """The spectrophotometer as a station."""

    def __init__(self, job: Job, settings: SpectrophotometerSettings, calibrated_at_s: float) -> None:
        assert job.spectrophotometer is not None
        self.place = "on the port"
        self.notes: list[str] = []
        self._job = job
        self._instrument = job.spectrophotometer
        self._settings = settings
        self._calibrated_at_s = calibrated_at_s
        self._name_on_port = ""

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        """Read a sample, calibrating first if that is due, and again if it falls due while the prompt waits."""

        async def ask_and_check_calibration(prompt: Prompt) -> None:
            await ask(prompt)
            if not self._is_calibration_fresh():
                raise _CalibrationExpiredError

        if name != self._name_on_port:
            await self.calibrate_if_due()
        try:
            return await self._read(name, text, ask_and_check_calibration)
        except (NotCalibratedError, _CalibrationExpiredError):  # it was switched off meanwhile, or left overnight
            await self.calibrate_if_due()
            return await self._read(name, f"Put {name!r} back {self.place}.", ask)

    async def wait_for_operator(self, answer: Awaitable[str]) -> str:
        return await answer

    async def end(self) -> None:
        pass

    async def _retry_after_outage(self, action: Callable[[], Awaitable[T]]) -> T:
        return await self._job.reconnector.retry_after_loss(action, self._instrument.connect)

    async def _read(self, name: str, text: str, ask: Callable[[Prompt], Awaitable[object]]) -> list[Reflectance]:
        """Ask for a sample and measure it. After an outage ask again, since no one knows what is on the port."""

        async def place_and_measure() -> list[Reflectance]:
            await ask(Prompt(text=text, on_port=name))
            if self._settings.instruction:
                await self._job.emit(Waiting(text=self._settings.instruction))
            return await self._instrument.measure()

        readings = await self._retry_after_outage(place_and_measure)
        await record_readings(self._job, name, readings)
        self._name_on_port = name
        return readings

    def _is_calibration_fresh(self) -> bool:
        age_s = time.time() - self._calibrated_at_s
        return 0 <= age_s < 3600 * self._settings.calibration_valid_h

    async def calibrate_if_due(self) -> None:
        """Calibrate, and check the result on the white tile, unless the instrument and the clock both say no need."""
        state = await self._retry_after_outage(self._instrument.calibration)
        if state.is_calibrated and self._is_calibration_fresh():
            return
        await self._record_calibration(at_unix_s=0)  # from its first step, the old calibration is gone
        for step, text in state.steps.items():
            await self._retry_after_outage(partial(self._calibrate_step, step, text))
        await self._check_white_tile()
        self._calibrated_at_s = time.time()
        await self._record_calibration(self._calibrated_at_s)

    async def _calibrate_step(self, step: str, text: str) -> None:
        await self._job.operator.ask(Prompt(text=f"Calibration is due. {text}", on_port=step))
        await self._instrument.calibrate(step)

    async def _record_calibration(self, at_unix_s: float) -> None:
        settings = _calibrated_settings(self._settings)
        await self._job.add_to_ledger(
            Standardised(stamp=self._job.ledger.stamp, at_unix_s=at_unix_s, settings=settings)
        )

    async def _check_white_tile(self) -> None:
        """Read the white tile, and refuse a calibration under which it is not white."""
        text = "Put the white tile on the port, to check the calibration."
        readings = await self._read(WHITE_TILE, text, self._job.operator.ask)
        for reading in readings:
            is_mid_spectrum = (reading.wavelength_nm >= 450) & (reading.wavelength_nm <= 700)
            mean = reading.values[is_mid_spectrum].mean()
            if not _LOWEST_WHITE < mean < _HIGHEST_WHITE:
                raise LabError(
                    f"The white tile reads {mean:.1%}. Check that it was on the port both times, and any full_scale "
                    "in rig.toml. Then measure again."
                )
