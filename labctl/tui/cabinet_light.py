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
    """A cabinet's drives and, if it is known, their light."""

    drives: list[int]
    basis: str = ""
    """How the light is known, in words."""
    irradiance: Floats | None = None
    metrics_text: str = ""


class CabinetLights:
    """A study's lamps, from which a cabinet's light is found. Its calls are slow at first, and belong in a thread."""

    def __init__(self, overview: StudyStatus) -> None:
        self.overview = overview
        calibrations = overview.calibration.lamps if overview.calibration else {}
        self._lamps = {name: calibration.lamp() for name, calibration in calibrations.items()}
        self.peaks_nm: dict[CabinetName, list[float]] = {}
        """Where each channel peaks at its highest drive."""
        for name, calibration in calibrations.items():
            self.peaks_nm[name] = [GRID_NM[ramp.irradiance[-1].argmax()] for ramp in calibration.ramps]

    def light_in(self, cabinet: CabinetName, latest: dict[str, Json], follows_meter: bool) -> CabinetLight:
        """Find a cabinet's light from the latest event of each type.

        With `follows_meter` it is the last reading's light, since a measuring job has moved on by now.
        """
        rig = self.overview.setup.rig
        reading = _latest_reading(latest)
        if reading and reading["cabinet"] == cabinet:
            is_fresh = reading["number"] > latest["switched"]["number"]
            if follows_meter or is_fresh:
                raw = Spectrum(
                    np.array(reading["wavelength_nm"]), np.array(reading["values"], float), reading["quantity"]
                )
                return _with_metrics(reading["drives"][cabinet], "measured", rig.geometry.irradiance(raw))

        drives = [0] * rig.cabinets[cabinet].channels
        if "switched" in latest:
            drives = latest["switched"]["drives"][cabinet]
        for light in latest.get("lights", {}).get("lights", []):
            if light["cabinet"] == cabinet and light["drives"] == drives:
                return _with_metrics(drives, f"{light['name']}, as tuned", np.array(light["irradiance"]))
        if not any(drives):
            return CabinetLight(drives, "dark")
        if cabinet in self._lamps:
            return _with_metrics(drives, "predicted, not measured", self._lamps[cabinet].spectrum(drives))
        return CabinetLight(drives, "not measured")


def meter_cabinet(run: LiveRun) -> CabinetName | None:
    return run.latest["reading"]["cabinet"] if "reading" in run.latest else None


def _latest_reading(latest: dict[str, Json]) -> Json | None:
    """Find the newest reading. A sweep's own have only values and drives, and take the rest from a full one."""
    reading = latest.get("reading")
    point = latest.get("sweep_reading")
    if reading and point and point["number"] > reading["number"]:
        return reading | {"values": point["values"], "drives": {reading["cabinet"]: point["drives"]}}
    return reading


def _with_metrics(drives: list[int], basis: str, irradiance: Floats) -> CabinetLight:
    """Describe a light by its illuminance, and by its colour as far as that is defined."""
    from ..light.metrics import metrics

    found = metrics(GRID_NM, irradiance)
    if np.isfinite(found.rg):
        colour = f"{found.cct_k:.0f} K  Duv {found.duv:+z.4f}  Rf {found.rf:.1f}  Rg {found.rg:.1f}  Ra {found.ra:.0f}"
    else:
        colour = str(found.undefined)
    chromaticity = f"x {found.x:.4f}  y {found.y:.4f}" if np.isfinite(found.x) else ""
    return CabinetLight(drives, basis, irradiance, f"{found.lux:.1f} lx  {colour}  {chromaticity}")
