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
from labctl.trials.seeds import seeded

from .emitters import Emitter, TabulatedEmitter, luminaire
from .glazes import glaze_reflectance
from .settings import BenchSettings

DRIFT_PERIOD_S = 30 * 86400
"""The time in which channels drift by the `drift` setting."""
_ROOM_CCT_K = 3300
_PORT_NM = np.arange(360.0, 751, 10)
_TILE_REFLECTANCE = 0.9


class LampState(BaseModel):
    """What a lamp was last set to, and how warm it was then."""

    drives: Drives = ()
    heat: float = 0
    """From 0 when cold to 1 when warm, at `since_s`."""
    since_s: float = 0


class SimulatedLamp:
    """One unit of a luminaire. Its channels have gains of their own, drift, dim as they warm, and share a supply."""

    def __init__(
        self,
        emitters: Sequence[Emitter],
        max_drive: int,
        settings: BenchSettings,
        name: str,
        state: LampState,
    ) -> None:
        self.channels = len(emitters)
        self.max_drive = max_drive
        self.state = state
        self._emitters = emitters
        self._settings = settings
        rng = seeded(settings.seed, "lamp", name)
        self._gains = settings.lamp_scale * np.exp(rng.normal(0, settings.unit_spread, self.channels))
        self._drift_per_s = rng.normal(0, settings.drift, self.channels) / DRIFT_PERIOD_S
        self._warm_up_loss = settings.warm_up_loss * rng.uniform(0.5, 1.5, self.channels)
        self._supply_loss = settings.non_additivity * rng.uniform(0, 1, self.channels)
        self._cold_channels = lru_cache(256)(self._compute_cold_channels)

    def set(self, drives: Drives, now_s: float) -> None:
        self.state.heat = self._heat(now_s)  # first, since it came of the old drives
        self.state.since_s = now_s
        self.state.drives = drives

    def _heat(self, now_s: float) -> float:
        final_heat = 1.0 if any(self.state.drives) else 0.0
        remaining = np.exp((self.state.since_s - now_s) / self._settings.warm_up_time_constant_s)
        return float(final_heat + (self.state.heat - final_heat) * remaining)

    def _compute_cold_channels(self, drives: Drives) -> Floats:
        levels = np.array(drives) / self.max_drive
        # A shared supply sags, so each channel gives a little less the more the others draw.
        gains = self._gains * (1 - self._supply_loss * np.tanh(levels.sum() - levels))
        channels = zip(gains, self._emitters, levels, strict=True)
        return np.array([gain * emitter.at(level) for gain, emitter, level in channels])

    def warm_ramps(self, drives: Floats) -> list[Floats]:
        """Compute each channel's light at these drives, when it is warm and alone."""
        gains = self._gains * (1 - self._warm_up_loss)
        channels = zip(gains, self._emitters, strict=True)
        return [gain * np.array([emitter.at(drive / self.max_drive) for drive in drives]) for gain, emitter in channels]

    def emission(self, now_s: float) -> Floats:
        """Compute the lamp's own light, with its drift and warmth at this time."""
        if not any(self.state.drives):
            return np.zeros(GRID_NM.size)
        gains = np.exp(self._drift_per_s * now_s) * (1 - self._warm_up_loss * self._heat(now_s))
        return np.asarray(gains @ self._cold_channels(self.state.drives))


def surface_reflectance(name: str, seed: int, spot: int = 0, wavelength_nm: Floats = _PORT_NM) -> Floats:
    """Compute a reflectance with its gloss: a white tile, a black trap, a spot of a glaze, or a colour of that name."""
    if name in ("white", "white tile"):
        return np.full(wavelength_nm.size, _TILE_REFLECTANCE)
    if name in ("black", "black trap"):
        return np.zeros(wavelength_nm.size)
    glaze = glaze_reflectance(name, wavelength_nm, spot)
    if glaze is not None:
        return glaze
    # Any other name seeds a smooth curve: four cosines, through a logistic.
    angle = np.interp(wavelength_nm, _PORT_NM[[0, -1]], [0, np.pi])
    amplitudes = seeded(seed, "sample", name).normal(0, [1, 1, 0.7, 0.4])
    logits = amplitudes @ np.cos(np.outer(range(4), angle))
    return np.asarray(0.05 + 0.8 / (1 + np.exp(-logits)))


def _room_light(lux: float) -> Floats:
    spectrum = planckian(np.array([_ROOM_CCT_K]))[0]
    # A Gaussian V(lambda) sets the room's level within 2%, and spares the daemon colour-science.
    luminous_efficiency = np.exp(-285.4 * (GRID_NM / 1000 - 0.559) ** 2)
    return np.asarray(spectrum * lux / (696 * spectrum @ luminous_efficiency))


class Scene:
    """The rig's lamps, the leakage between their cabinets, and the room's light."""

    def __init__(self, rig: Rig, settings: BenchSettings, states: dict[CabinetName, LampState]) -> None:
        """Build the lamps from the simulator's lamp table, if it has one. They keep their state in `states`."""
        table = read_lamp_table(settings.lamp_table.path) if settings.lamp_table else None
        self.lamps: dict[CabinetName, SimulatedLamp] = {}
        for name in rig.cabinets.names:
            cabinet = rig.cabinets[name]
            emitters: tuple[Emitter, ...]
            if table:
                emitters = tuple(map(TabulatedEmitter, table.drives, table.spectra))
                max_drive = table.max_drive
            else:
                emitters = luminaire(cabinet.channels)
                max_drive = cabinet.max_drive
            if (cabinet.channels, cabinet.max_drive) != (len(emitters), max_drive):
                raise InputError(
                    f"rig.toml: cabinets.{name} does not describe the simulated lamp. Set channels = "
                    f"{len(emitters)} and max_drive = {max_drive}, or name another simulator.lamp_table."
                )
            state = states.setdefault(name, LampState())
            self.lamps[name] = SimulatedLamp(emitters, max_drive, settings, name, state)
        self._leakage = settings.leakage
        self._corner_loss = settings.corner_loss
        self.room = _room_light(settings.room_lux)

    def irradiance(self, cabinet: CabinetName, now_s: float) -> Floats:
        """Compute the true light on the exhibit: its own lamp's, what leaks from the other, and the room's."""
        from_lamps = np.zeros(GRID_NM.size)
        for name, lamp in self.lamps.items():
            share = 1 if name == cabinet else self._leakage
            from_lamps += lamp.emission(now_s) * share
        return from_lamps + self.room

    def falloff(self, across: float, along: float) -> Floats:
        """Compute the light at a place in a cabinet, over that at its middle.

        It dims outward, and reddens to the right.
        """
        dimming = 1 - self._corner_loss * (across**2 + along**2) / 2
        reddening = 1 + 0.01 * across * (GRID_NM - 560) / 100
        return dimming * reddening
