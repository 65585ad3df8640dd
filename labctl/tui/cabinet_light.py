"""The best that is known of a cabinet's light: a reading, its tuning, or the calibration's prediction."""

from dataclasses import dataclass

import numpy as np

from ..instruments import CabinetName
from ..messages.replies import Json
from ..records.study_status import StudyStatus
from ..spectrum import GRID_NM, Floats, Spectrum
from .live import LiveRun


@dataclass(frozen=True)
class CabinetLight:
    drives: list[int]
    basis: str = ""
    irradiance: Floats | None = None
    lines: tuple[str, ...] = ()


class CabinetLights:
    """Its calls are slow at first, and belong in a thread."""

    def __init__(self, overview: StudyStatus) -> None:
        self.overview = overview
        lamps = overview.calibration.lamps if overview.calibration else {}
        self._lamps = {name: lamp.lamp() for name, lamp in lamps.items()}
        self.peaks_nm = {
            name: [GRID_NM[ramp.irradiance[-1].argmax()] for ramp in lamp.ramps] for name, lamp in lamps.items()
        }

    def of(self, latest: dict[str, Json], cabinet: CabinetName, follows_meter: bool) -> CabinetLight:
        """With `follows_meter` it is the last reading's light, since a measuring job has moved on by now."""
        rig, reading = self.overview.setup.rig, latest.get("reading")
        drives = latest["switched"]["drives"][cabinet] if "switched" in latest else [0] * rig.cabinets[cabinet].channels
        if reading and (point := latest.get("sweep_reading")) and point["number"] > reading["number"]:
            reading = reading | {"values": point["values"], "drives": {reading["cabinet"]: point["drives"]}}
        is_fresh = reading and reading["number"] > latest["switched"]["number"]
        if reading and reading["cabinet"] == cabinet and (follows_meter or is_fresh):
            raw = Spectrum(np.array(reading["wavelength_nm"]), np.array(reading["values"], float), reading["quantity"])
            return _described(reading["drives"][cabinet], "measured", rig.geometry.irradiance(raw))
        for light in latest.get("lights", {}).get("lights", []):
            if (light["cabinet"], light["drives"]) == (cabinet, drives):
                return _described(drives, f"{light['name']}, as tuned", np.array(light["irradiance"]))
        if cabinet in self._lamps and any(drives):
            return _described(drives, "predicted, not measured", self._lamps[cabinet].spectrum(drives))
        return CabinetLight(drives, "not measured" if any(drives) else "dark")


def meter_cabinet(run: LiveRun) -> CabinetName | None:
    return run.latest["reading"]["cabinet"] if "reading" in run.latest else None


def _described(drives: list[int], basis: str, irradiance: Floats) -> CabinetLight:
    from ..light.metrics import metrics

    found = metrics(GRID_NM, irradiance)
    colour = f"{found.cct_k:.0f} K  Duv {found.duv:+z.4f}  Rf {found.rf:.1f}  Rg {found.rg:.1f}  Ra {found.ra:.0f}"
    place = f"x {found.x:.4f}  y {found.y:.4f}" if np.isfinite(found.x) else ""
    line = f"{found.lux:.1f} lx  {colour if np.isfinite(found.rg) else found.undefined}  {place}"
    return CabinetLight(drives, basis, irradiance, (line,))
