"""The simulated lab that runs inside the daemon, and keeps its levels and time in the study folder."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from labctl.clock import Clock, JumpingClock
from labctl.files import replacing
from labctl.instruments import CabinetName, Drives
from labctl.records.events import Prompt
from labctl.spectrum import GRID_NM, Floats
from labctl.study.rig import Rig
from labctl.study.schedule import seeded

from .devices import serve_cube, serve_meter
from .observers import SimulatedObserver
from .scene import DRIFT_PERIOD_S, LampState, Scene
from .settings import BenchSettings

Device = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_BETWEEN_JOBS_S = 1800
_DARK_FLOOR = 1e-7  # W/(m2 nm)
_FULL_EXPOSURE = 3e-3  # J/(m2 nm) at the spectrum's peak


class BenchState(BaseModel):
    format_version: Literal[1] = 1
    rig_id: str
    seed: int
    time_s: float = 0
    jobs: int = 0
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
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()

    async def start(self) -> dict[str, str]:
        devices: dict[str, Device] = {"meter": partial(serve_meter, expose=self._expose)}
        for name, lamp in self.scene.lamps.items():
            light = partial(self._light, name)
            devices[name] = partial(serve_cube, channels=lamp.channels, max_drive=lamp.max_drive, light=light)
        ports = {}
        for instrument, device in devices.items():
            self._servers.append(await asyncio.start_server(partial(self._accept, device), "127.0.0.1", 0))
            ports[instrument] = f"socket://127.0.0.1:{self._servers[-1].sockets[0].getsockname()[1]}"
        return ports

    def _accept(self, device: Device, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def attend() -> None:
            with (
                closing(writer),
                suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError),
            ):
                await device(reader, writer)

        task = asyncio.create_task(attend())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def begin_job(self, job: str, clock: Clock) -> None:
        self._job, self._clock = job, clock
        self.state.jobs += 1
        self._noise = seeded(self._settings.seed, "meter", str(self.state.jobs))

    def end_job(self) -> None:
        """The lamps cool between jobs. A month follows a calibration, so that tuning has drift to correct."""
        self.state.time_s = self.now_s() + (DRIFT_PERIOD_S if self._job == "calibrate" else _BETWEEN_JOBS_S)
        self._job, self._clock = "", JumpingClock()
        with replacing(self._file) as draft:
            draft.write_text(self.state.model_dump_json(indent=1), encoding="utf-8")

    def now_s(self) -> float:
        return self.state.time_s + self._clock.now_s()

    def carry_out(self, prompt: Prompt) -> None:
        if prompt.meter_in:
            self.state.meter_in, self.state.meter_at = prompt.meter_in, prompt.meter_at

    def observer(self, observer_id: str) -> SimulatedObserver:
        return SimulatedObserver(observer_id, self._settings, self.look)

    def look(self, cabinet: CabinetName) -> Floats:
        return self.scene.irradiance(cabinet, self.now_s())

    def _light(self, cabinet: CabinetName, drives: Drives) -> None:
        self.scene.lamps[cabinet].set(drives, self.now_s())

    async def _expose(self) -> Floats:
        light, settings = self.look(self.state.meter_in) * self.scene.falloff(*self.state.meter_at), self._settings
        if settings.meter_glitches and self._noise.random() < settings.meter_glitches:
            light *= self._noise.choice([0.5, 0.8, 1.3])
        noise_sd = np.hypot(settings.meter_noise_of_peak * light.max(), _DARK_FLOOR)
        reading = light * self._noise.normal(1, settings.meter_gain_noise) + self._noise.normal(
            0, noise_sd, GRID_NM.size
        )
        exposure_s = min(0.2 + _FULL_EXPOSURE / (light.max() + _DARK_FLOOR), 10)
        await self._clock.sleep_until(self._clock.now_s() + exposure_s)
        return np.asarray(reading / self._irradiance_per_reading)
