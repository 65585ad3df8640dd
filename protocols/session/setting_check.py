"""Measuring the lights that an observer accepted, which until then were only predicted."""

from collections.abc import Mapping

import numpy as np

from labctl.instruments import OTHER_CABINET, CabinetName
from labctl.job import Job
from labctl.light.axes import Standard
from labctl.records.events import AdjustedLight, SettingMeasured, TunedLight
from labctl.records.playlist import Playlist
from labctl.spectrum import Floats
from labctl.study.steps import SCORED, Step

from .lighting import Lighting

_READINGS = 3


def unmeasured_settings(playlist: Playlist) -> list[Step]:
    """List the scored trials whose settings no meter has read. A void one may count again, so it is among them."""
    waiting = playlist.settings.keys() - playlist.measured
    return [step for step in playlist.steps if step.trial in waiting and step.kind in SCORED]


class SettingCheck:
    """Reads those settings in each cabinet, while the meter is there for a measured check."""

    def __init__(self, job: Job, playlist: Playlist, lighting: Lighting) -> None:
        self._job = job
        self._playlist = playlist
        self._lighting = lighting
        self._steps = unmeasured_settings(playlist)
        self._spectra: dict[tuple[CabinetName, str], Floats] = {}
        """By the meter's cabinet and both lamps' drives, so that a light which was set twice is read once."""

    async def read(self, cabinet: CabinetName) -> None:
        """Show each setting again on both lamps, and read this cabinet."""
        job = self._job
        for done, step in enumerate(self._steps):
            setting = self._playlist.settings[step.trial]
            key = cabinet, str(setting.drives)
            if key not in self._spectra:
                await job.progress(done, len(self._steps), f"measuring the settings in the {cabinet} cabinet")
                await job.show(setting.drives)
                readings = [await job.measure(cabinet, "setting") for _ in range(_READINGS)]
                self._spectra[key] = np.median(readings, axis=0)  # so that one stray reading cannot spoil it

    async def results(self) -> list[SettingMeasured]:
        """Describe each setting, once every cabinet has been read."""
        measured = []
        for step in self._steps:
            setting = self._playlist.settings[step.trial]
            spectra = {cabinet: self._spectra[cabinet, str(setting.drives)] for cabinet in setting.drives}
            condition = self._lighting.light(setting.cabinet, step.condition)
            measured.append(await self._job.compute(_described, step.trial, setting, condition, spectra))
        return measured


def _described(
    trial: int, setting: AdjustedLight, condition: TunedLight, spectra: Mapping[CabinetName, Floats]
) -> SettingMeasured:
    """Work out from a setting's spectra the quantities that were predicted for it."""
    standard = Standard(condition.target, condition.irradiance)
    names = list(setting.values)
    fixed = spectra.get(OTHER_CABINET[setting.cabinet], condition.irradiance)
    values, of_standard = standard.values(np.array([spectra[setting.cabinet], fixed]), names).tolist()
    changes = {"values": dict(zip(names, values, strict=True)), "standard": dict(zip(names, of_standard, strict=True))}
    return SettingMeasured(trial=trial, setting=setting.model_copy(update=changes), irradiance=dict(spectra))
