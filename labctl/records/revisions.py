"""What the ledger keeps. Nothing here may name an observer."""

from typing import Literal

from ..instruments import CabinetName
from ..light.targets import Tolerance
from ..study.config import Lights
from ..study.rig import Stamp
from .events import Array, Event, Light, Stored, TunedLight


class Entry(Event):
    stamp: Stamp


class Revision(Entry):
    id: str
    """The name of the run that made it, whose journal holds the raw readings."""


class LampCalibration(Stored):
    levels: Array
    """Channel by level: rising drives, the last being full scale."""
    irradiance: Array
    """Channel by level by wavelength: the channel's own light."""
    lux: Array
    """Channel by level."""
    room_irradiance: Array
    leakage: float
    """The share of the other cabinet's light that arrives in this one."""


class Calibration(Revision):
    type: Literal["calibration"] = "calibration"
    lamps: dict[CabinetName, LampCalibration]


class Design(Revision):
    type: Literal["design"] = "design"
    calibration_id: str
    settings: Lights
    lights: list[Light]


class Tuning(Revision):
    type: Literal["tuning"] = "tuning"
    calibration_id: str
    design_id: str
    tolerance: Tolerance
    warm_up_s: float
    lights: list[TunedLight]


class RunNumbered(Entry):
    """Keeps a number taken even when its run's folder is gone."""

    type: Literal["run_numbered"] = "run_numbered"
    run_number: int


class PlaceTaken(Entry):
    """A session has its first scored rating. A design's first one freezes its spectra."""

    type: Literal["place_taken"] = "place_taken"
    run_number: int
    design_id: str
    tuning_id: str


class Filled(Entry):
    """The operator confirmed what both cabinets hold."""

    type: Literal["filled"] = "filled"
    exhibit: str | None


class Dose(Entry):
    type: Literal["dose"] = "dose"
    exhibit: str
    lux_hours: dict[CabinetName, float]
