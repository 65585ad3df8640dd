"""The simulated lab that runs inside the daemon, and keeps its levels and time in the study folder."""

from functools import partial
from pathlib import Path
from typing import Any, Literal, cast, get_args

import numpy as np
from pydantic import BaseModel

from labctl.clock import Clock, JumpingClock
from labctl.errors import InputError
from labctl.files import replacing
from labctl.instruments import CabinetName, Drives
from labctl.records.events import Prompt
from labctl.settings import name_unknown
from labctl.spectrum import GRID_NM, Floats
from labctl.study.rig import Rig
from labctl.trials.questions import Question, Scale
from labctl.trials.seeds import seeded

from .adjusters import neutral_setting
from .detectors import true_threshold
from .devices import Fixture, OutOfRange
from .faults import Faults
from .glazes import GLOSS
from .observers import SimulatedRater
from .scene import DRIFT_PERIOD_S, LampState, Scene, surface_reflectance
from .serving import Servers
from .settings import BenchSettings, FaultKind
from .truths import true_rating, true_strength
from .wiring import wire_up

_BETWEEN_JOBS_S = 1800
_REFLECTANCE_NOISE = 2e-4
_DARK_FLOOR = 1e-7  # W/(m2 nm)
_FULL_EXPOSURE = 3e-3  # J/(m2 nm) at the spectrum's peak
_RAMP_LEVELS = 16
_READOUT_S = 0.2
_LONGEST_READING_S = 10
_GLITCH_FACTORS = (0.5, 0.8, 1.3)


class LastJob(BaseModel):
    """When the last job ran, in case it is resumed."""

    name: str = ""
    began_s: float = 0
    """By the bench's time."""
    lasted_s: float = 0


class BenchState(BaseModel):
    """What the bench saves between jobs."""

    format_version: Literal[1] = 1
    rig_id: str
    seed: int
    time_s: float = 0
    jobs: int = 0
    last_job: LastJob = LastJob()
    meter_in: CabinetName = "test"
    meter_at: tuple[float, float] = (0, 0)
    lamps: dict[CabinetName, LampState] = {}


def _load_state(file: Path, rig_id: str, seed: int) -> BenchState:
    """Read the saved state, or start afresh if there is none for this rig."""
    if file.exists():
        saved = BenchState.model_validate_json(file.read_bytes())
        if saved.rig_id == rig_id:
            return saved
    return BenchState(rig_id=rig_id, seed=seed)


def _faults_by_instrument(rig: Rig, settings: BenchSettings) -> dict[str, Faults]:
    """Give each instrument the faults that are planned for it, with random draws of its own."""
    unknown = {fault.instrument for fault in settings.faults} - rig.instruments.keys()
    if unknown:
        raise InputError(f"rig.toml: simulator.faults: {name_unknown('instrument', min(unknown), rig.instruments)}")
    faults = {}
    for name in rig.instruments:
        planned = [fault for fault in settings.faults if fault.instrument == name]
        faults[name] = Faults(planned, seeded(settings.seed, "faults", name))
    return faults


class SimulatedBench:
    """A rig's simulated instruments, its operator and its observers, around one scene.

    Its time follows each job's clock and never the wall's, so that a seed always gives the same study.
    """

    def __init__(self, rig: Rig, folder: Path) -> None:
        assert isinstance(rig.simulator, BenchSettings)
        self._rig = rig
        self._settings = rig.simulator
        self._folder = folder
        self._state_file = folder / "simulated-bench.json"
        self.state = _load_state(self._state_file, rig.stamp.rig_id, self._settings.seed)
        self.scene = Scene(rig, self._settings, self.state.lamps)
        self._irradiance_per_reading = rig.geometry.irradiance_per_reading()
        self._job = ""
        self._clock: Clock = JumpingClock()
        self._noise = seeded(self._settings.seed, "meter")
        self._servers = Servers()
        self.faults = _faults_by_instrument(rig, self._settings)
        self.fixtures = {
            str(name): Fixture(lamp.channels, lamp.max_drive, partial(self._set_lamp, name))
            for name, lamp in self.scene.lamps.items()
        }
        self.on_port = "white"
        self._spot = 0
        self._meter_sees_sample = False

    async def start(self, *, on_pty: bool = False, takes_time: bool = False) -> dict[str, dict[str, Any]]:
        return await wire_up(self._rig, self, self._servers, self._folder, on_pty=on_pty, takes_time=takes_time)

    async def close(self) -> None:
        await self._servers.close()

    def run_command(self, text: str) -> str:
        """Do what someone typed at `labctl simulate`, and return what to tell them."""
        match text.split():
            case ["meter", cabinet] if cabinet in self.scene.lamps:
                self.carry_out(Prompt(text="", meter_in=cabinet))
            case ["sample", *words] if words:
                self.on_port = " ".join(words)
            case ["unplug", name] if name in self.faults:
                self.faults[name].unplug()
            case ["replug", name] if name in self.faults:
                self.faults[name].replug()
            case ["saturation" | "too_dark", name] if name != "meter":
                return "Only the meter can be too bright or too dark."
            case [kind, name] if kind in get_args(FaultKind) and name in self.faults:
                self.faults[name].add(cast(FaultKind, kind))
            case _:
                return (
                    "Type `meter CABINET` to move the meter, `sample NAME` (or white, or black) to fill the "
                    "spectrophotometer's port, or a fault and then one of "
                    f"{', '.join(self.faults)}. The faults: "
                    f"{', '.join(get_args(FaultKind))}, replug."
                )
        return "Done."

    def ramps(self, cabinet: CabinetName) -> tuple[list[Floats], list[Floats], Floats]:
        """Give what a calibration would find: each channel's drives, its light at each, and the room's light."""
        lamp = self.scene.lamps[cabinet]
        drives = np.unique(np.geomspace(1, lamp.max_drive, _RAMP_LEVELS).round())
        return [drives] * lamp.channels, lamp.warm_ramps(drives), self.scene.room

    def begin_job(self, job: str, clock: Clock) -> None:
        """Follow this job's clock from now on, and seed the meter's noise by the job's number."""
        self._job = job
        self._clock = clock
        self._meter_sees_sample = False
        last = self.state.last_job
        is_resumed = job == last.name and clock.now_s() >= last.lasted_s > 0
        if is_resumed:  # its own clock counts the break
            self.state.time_s = last.began_s
        self.state.jobs += 1
        self._noise = seeded(self._settings.seed, "meter", str(self.state.jobs))

    def end_job(self) -> None:
        """Let time pass, in which the lamps cool, and save the state.

        A month follows a calibration, so that tuning has drift to correct.
        """
        self.state.last_job = LastJob(name=self._job, began_s=self.state.time_s, lasted_s=self._clock.now_s())
        pause_s = DRIFT_PERIOD_S if self._job == "calibrate" else _BETWEEN_JOBS_S
        self.state.time_s = self.now_s() + pause_s
        self._job = ""
        self._clock = JumpingClock()
        with replacing(self._state_file) as draft:
            draft.write_text(self.state.model_dump_json(indent=1), encoding="utf-8")

    def now_s(self) -> float:
        return self.state.time_s + self._clock.now_s()

    def carry_out(self, prompt: Prompt) -> None:
        """Move the meter and place the sample as a prompt asks the operator to."""
        if prompt.meter_in:
            self.state.meter_in = prompt.meter_in
            self.state.meter_at = prompt.meter_at
            self._meter_sees_sample = bool(prompt.on_port)
        if prompt.on_port:
            # A sample is never put back in just the same place.
            self._spot = self._spot + 1 if prompt.on_port == self.on_port else 0
            self.on_port = prompt.on_port

    def reflect(self, specular: str) -> Floats:
        """Read what is on the spectrophotometer's port, with noise."""
        reflectance = surface_reflectance(self.on_port, self._settings.seed, self._spot)
        if specular == "SCE":
            reflectance = reflectance - GLOSS
        noise = self._noise.normal(0, _REFLECTANCE_NOISE, reflectance.size)
        return np.asarray(np.maximum(reflectance, 0) + noise)

    def observer(self, observer_id: str) -> SimulatedRater:
        return SimulatedRater(observer_id, self._settings, self.look)

    def true_answer(self, question: Question, irradiance: Floats) -> float:
        if isinstance(question, Scale):
            return true_rating(question, irradiance)
        return true_strength(question, irradiance)

    def true_setting(self, axis: str) -> float:
        return neutral_setting(axis)

    def true_threshold(self, axis: str, standard: Floats) -> float:
        return true_threshold(axis, standard)

    def look(self, cabinet: CabinetName) -> Floats:
        return self.scene.irradiance(cabinet, self.now_s())

    def _set_lamp(self, cabinet: CabinetName, drives: Drives) -> None:
        self.scene.lamps[cabinet].set(drives, self.now_s())

    async def expose(self) -> Floats | OutOfRange:
        """Take one of the meter's readings, with noise. The dimmer the light, the longer it takes."""
        if out_of_range := self.faults["meter"].draw_out_of_range():
            return out_of_range
        settings = self._settings
        light = self._light_at_meter()
        if settings.meter_glitches and self._noise.random() < settings.meter_glitches:
            light *= self._noise.choice(_GLITCH_FACTORS)
        noise_sd = np.hypot(settings.meter_noise_of_peak * light.max(), _DARK_FLOOR)
        gain = self._noise.normal(1, settings.meter_gain_noise)
        reading = light * gain + self._noise.normal(0, noise_sd, GRID_NM.size)
        duration_s = min(_READOUT_S + _FULL_EXPOSURE / (light.max() + _DARK_FLOOR), _LONGEST_READING_S)
        await self._clock.sleep_until(self._clock.now_s() + duration_s)
        return np.asarray(reading / self._irradiance_per_reading)

    def _light_at_meter(self) -> Floats:
        light = self.look(self.state.meter_in) * self.scene.falloff(*self.state.meter_at)
        if self._meter_sees_sample:  # in the tile's place, and seen from where its gloss is not
            glossy = surface_reflectance(self.on_port, self._settings.seed, self._spot, GRID_NM)
            matt = np.maximum(glossy - GLOSS, 0)
            light = light * matt * self._irradiance_per_reading / np.pi
        return light
