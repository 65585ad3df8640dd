"""From a stored calibration to the lamp model."""

from labctl.light.lamp import Lamp
from labctl.records.revisions import LampCalibration
from labctl.spectrum import Floats


def lamp_beside(calibration: LampCalibration, partner: Floats) -> Lamp:
    """The lamp in its room, while the other cabinet shows `partner`."""
    lamp = Lamp.through(calibration.levels, calibration.irradiance)
    return lamp.plus(calibration.room_irradiance + calibration.leakage * partner)
