"""The physics that every simulated instrument and observer shares: the cabinets and the room around them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import BaseModel

from labctl.errors import InputError
from labctl.formats.lamp_table import read_lamp_table
from labctl.instruments import CabinetName, Drives
from labctl.light.tm30 import planckian
from labctl.spectrum import GRID_NM, Floats
from labctl.study.rig import Rig
from labctl.study.schedule import seeded

from .emitters import Emitter, Tabulated, luminaire
from .glazes import glaze_reflectance
from .settings import BenchSettings

DRIFT_PERIOD_S = 30 * 86400
"""The time in which channels drift by the `drift` setting."""
_ROOM_CCT_K = 3300
_PORT_NM = np.arange(360.0, 751, 10)


class LampState(BaseModel):
    drives: Drives = ()
    heat: float = 0
    """From 0 when cold to 1 when warm, at `since_s`."""
    since_s: float = 0


class SimulatedLamp:
    def __init__(
        self,
        emitters: Sequence[Emitter],
        max_drive: int,
        settings: BenchSettings,
        name: str,
        state: LampState,
    ) -> None:
        rng, count = seeded(settings.seed, "lamp", name), len(emitters)
        self.channels, self.max_drive, self.state = count, max_drive, state
        self._emitters, self._settings = emitters, settings
        self._gains = settings.lamp_scale * np.exp(rng.normal(0, settings.unit_spread, count))
        self._drift_per_s = rng.normal(0, settings.drift, count) / DRIFT_PERIOD_S
        self._warm_up_loss = settings.warm_up_loss * rng.uniform(0.5, 1.5, count)
        self._crowding_loss = settings.non_additivity * rng.uniform(0, 1, count)
        self._cold_channels = lru_cache(256)(self._compute_cold_channels)

    def set(self, drives: Drives, now_s: float) -> None:
        self.state.heat, self.state.since_s, self.state.drives = self._heat(now_s), now_s, drives

    def _heat(self, now_s: float) -> float:
        steady = float(any(self.state.drives))
        remaining = np.exp((self.state.since_s - now_s) / self._settings.warm_up_time_constant_s)
        return float(steady + (self.state.heat - steady) * remaining)

    def _compute_cold_channels(self, drives: Drives) -> Floats:
        levels = np.array(drives) / self.max_drive
        # A shared supply sags, so each channel gives a little less the more the others draw.
        gains = self._gains * (1 - self._crowding_loss * np.tanh(levels.sum() - levels))
        return np.array([gain * each.at(at) for gain, each, at in zip(gains, self._emitters, levels, strict=True)])

    def emission(self, now_s: float) -> Floats:
        if not any(self.state.drives):
            return np.zeros(GRID_NM.size)
        gains = np.exp(self._drift_per_s * now_s) * (1 - self._warm_up_loss * self._heat(now_s))
        return np.asarray(gains @ self._cold_channels(self.state.drives))


def surface(name: str, seed: int, spot: int = 0, wavelength_nm: Floats = _PORT_NM) -> Floats:
    """With its gloss: a white tile, a black trap, a spot of a glaze, or a colour that the name decides."""
    if name in ("white", "white tile", "black", "black trap"):
        return np.full(wavelength_nm.size, 0.9 * name.startswith("white"))
    if (glaze := glaze_reflectance(name, wavelength_nm, spot)) is not None:
        return glaze
    place = np.interp(wavelength_nm, _PORT_NM[[0, -1]], [0, np.pi])
    waves = seeded(seed, "sample", name).normal(0, [1, 1, 0.7, 0.4]) @ np.cos(np.outer(range(4), place))
    return np.asarray(0.05 + 0.8 / (1 + np.exp(-waves)))


class Scene:
    def __init__(self, rig: Rig, settings: BenchSettings, states: dict[CabinetName, LampState]) -> None:
        table = read_lamp_table(settings.lamp_table.path) if settings.lamp_table else None
        self.lamps: dict[CabinetName, SimulatedLamp] = {}
        for name in rig.cabinets.names:
            cabinet = rig.cabinets[name]
            emitters = tuple(map(Tabulated, table.drives, table.spectra)) if table else luminaire(cabinet.channels)
            max_drive = table.max_drive if table else cabinet.max_drive
            if (cabinet.channels, cabinet.max_drive) != (len(emitters), max_drive):
                raise InputError(
                    f"rig.toml: cabinets.{name} does not describe the simulated lamp. Set channels = "
                    f"{len(emitters)} and max_drive = {max_drive}, or name another simulator.lamp_table."
                )
            self.lamps[name] = SimulatedLamp(emitters, max_drive, settings, name, states.setdefault(name, LampState()))
        self._leakage, self._corner_loss = settings.leakage, settings.corner_loss
        room = planckian(np.array([_ROOM_CCT_K]))[0]
        # A Gaussian V(lambda) sets the room's level within 2%, and spares the daemon colour-science.
        self._room = room * settings.room_lux / (696 * room @ np.exp(-285.4 * (GRID_NM / 1000 - 0.559) ** 2))

    def irradiance(self, cabinet: CabinetName, now_s: float) -> Floats:
        """The true light on the exhibit."""
        lamps = (lamp.emission(now_s) * (1 if name == cabinet else self._leakage) for name, lamp in self.lamps.items())
        return np.asarray(sum(lamps) + self._room)

    def falloff(self, across: float, along: float) -> Floats:
        """The light at a place in a cabinet, over that at its middle. It dims outward, and reddens to the right."""
        return (1 - self._corner_loss * (across**2 + along**2) / 2) * (1 + 0.01 * across * (GRID_NM - 560) / 100)
