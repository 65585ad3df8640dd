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
from labctl.study.schedule import seeded

from .devices import Fixture, Verdict
from .faults import Faults
from .observers import SimulatedRater
from .scene import DRIFT_PERIOD_S, LampState, Scene, surface
from .serving import Servers
from .settings import BenchSettings, FaultKind
from .wiring import wire_up

_BETWEEN_JOBS_S = 1800
_GLOSS = 0.04
_REFLECTANCE_NOISE = 2e-4
_DARK_FLOOR = 1e-7  # W/(m2 nm)
_FULL_EXPOSURE = 3e-3  # J/(m2 nm) at the spectrum's peak


class LastJob(BaseModel):
    name: str = ""
    began_s: float = 0
    """By the bench's time."""
    lasted_s: float = 0


class BenchState(BaseModel):
    format_version: Literal[1] = 1
    rig_id: str
    seed: int
    time_s: float = 0
    jobs: int = 0
    last_job: LastJob = LastJob()
    meter_in: CabinetName = "test"
    meter_at: tuple[float, float] = (0, 0)
    lamps: dict[CabinetName, LampState] = {}


class SimulatedBench:
    """Its time follows each job's clock and never the wall's, so that a seed always gives the same study."""

    def __init__(self, rig: Rig, folder: Path) -> None:
        assert isinstance(rig.simulator, BenchSettings)
        self._settings, self._file = rig.simulator, folder / "simulated-bench.json"
        self.state = BenchState(rig_id=rig.stamp.rig_id, seed=self._settings.seed)
        if self._file.exists():
            saved = BenchState.model_validate_json(self._file.read_bytes())
            self.state = saved if saved.rig_id == self.state.rig_id else self.state
        self.scene = Scene(rig, self._settings, self.state.lamps)
        self._irradiance_per_reading = rig.geometry.irradiance_per_reading()
        self._job = ""
        self._clock: Clock = JumpingClock()
        self._noise = seeded(self._settings.seed, "meter")
        self._rig, self._folder, self._servers = rig, folder, Servers()
        if strays := {fault.instrument for fault in self._settings.faults} - rig.instruments.keys():
            raise InputError(f"rig.toml: simulator.faults: {name_unknown('instrument', min(strays), rig.instruments)}")
        self.faults = {
            name: Faults(
                [f for f in self._settings.faults if f.instrument == name], seeded(self._settings.seed, "faults", name)
            )
            for name in rig.instruments
        }
        self.fixtures = {
            str(name): Fixture(lamp.channels, lamp.max_drive, partial(self._light, name))
            for name, lamp in self.scene.lamps.items()
        }
        self.on_port, self._spot, self._is_before_meter = "white", 0, False

    async def start(self, *, on_pty: bool = False, takes_time: bool = False) -> dict[str, dict[str, Any]]:
        return await wire_up(self._rig, self, self._servers, self._folder, on_pty=on_pty, takes_time=takes_time)

    async def close(self) -> None:
        await self._servers.close()

    def obey(self, order: str) -> str:
        match order.split():
            case ["meter", cabinet] if cabinet in self.scene.lamps:
                self.carry_out(Prompt(text="", meter_in=cabinet))
            case ["sample", *words] if words:
                self.on_port = " ".join(words)
            case ["unplug" | "replug" as action, name] if name in self.faults:
                getattr(self.faults[name], action)()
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

    def begin_job(self, job: str, clock: Clock) -> None:
        self._job, self._clock, self._is_before_meter = job, clock, False
        last = self.state.last_job
        if job == last.name and clock.now_s() >= last.lasted_s > 0:  # it is resumed, and its own clock counts the break
            self.state.time_s = last.began_s
        self.state.jobs += 1
        self._noise = seeded(self._settings.seed, "meter", str(self.state.jobs))

    def end_job(self) -> None:
        """The lamps cool between jobs. A month follows a calibration, so that tuning has drift to correct."""
        self.state.last_job = LastJob(name=self._job, began_s=self.state.time_s, lasted_s=self._clock.now_s())
        self.state.time_s = self.now_s() + (DRIFT_PERIOD_S if self._job == "calibrate" else _BETWEEN_JOBS_S)
        self._job, self._clock = "", JumpingClock()
        with replacing(self._file) as draft:
            draft.write_text(self.state.model_dump_json(indent=1), encoding="utf-8")

    def now_s(self) -> float:
        return self.state.time_s + self._clock.now_s()

    def carry_out(self, prompt: Prompt) -> None:
        if prompt.meter_in:
            self.state.meter_in, self.state.meter_at = prompt.meter_in, prompt.meter_at
            self._is_before_meter = bool(prompt.on_port)
        if prompt.on_port:  # a sample is never put back in just the same place
            self.on_port, self._spot = prompt.on_port, (self._spot + 1) * (prompt.on_port == self.on_port)

    def reflect(self, specular: str) -> Floats:
        reflectance = surface(self.on_port, self._settings.seed, self._spot) - _GLOSS * (specular == "SCE")
        return np.asarray(np.maximum(reflectance, 0) + self._noise.normal(0, _REFLECTANCE_NOISE, reflectance.size))

    def observer(self, observer_id: str) -> SimulatedRater:
        return SimulatedRater(observer_id, self._settings, self.look)

    def look(self, cabinet: CabinetName) -> Floats:
        return self.scene.irradiance(cabinet, self.now_s())

    def _light(self, cabinet: CabinetName, drives: Drives) -> None:
        self.scene.lamps[cabinet].set(drives, self.now_s())

    async def expose(self) -> Floats | Verdict:
        if verdict := self.faults["meter"].verdict():
            return verdict
        light, settings = self.look(self.state.meter_in) * self.scene.falloff(*self.state.meter_at), self._settings
        if self._is_before_meter:  # in the tile's place, and seen from where its gloss is not
            matt = np.maximum(surface(self.on_port, settings.seed, self._spot, GRID_NM) - _GLOSS, 0)
            light = light * matt * self._irradiance_per_reading / np.pi
        if settings.meter_glitches and self._noise.random() < settings.meter_glitches:
            light *= self._noise.choice([0.5, 0.8, 1.3])
        noise_sd = np.hypot(settings.meter_noise_of_peak * light.max(), _DARK_FLOOR)
        reading = light * self._noise.normal(1, settings.meter_gain_noise) + self._noise.normal(
            0, noise_sd, GRID_NM.size
        )
        exposure_s = min(0.2 + _FULL_EXPOSURE / (light.max() + _DARK_FLOOR), 10)
        await self._clock.sleep_until(self._clock.now_s() + exposure_s)
        return np.asarray(reading / self._irradiance_per_reading)
