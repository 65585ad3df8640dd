"""A calibration's calculations. They run in the worker."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from labctl.formats.lamp_table import LampTable, write_lamp_table
from labctl.instruments import Drives
from labctl.light import ramps, white
from labctl.light.validation import largest_errors, left_out_errors, snap_to_levels, trial_whites
from labctl.records.revisions import ChannelRamp, LampCalibration, Uniformity
from labctl.spectrum import Floats


def levels_to_read(
    ramp: dict[int, Floats], trusted: set[int], max_drive: int, level_count: int, scatter_allowance: float
) -> list[int]:
    """Choose new drives or, once there are enough, one to read again. Return none when the ramp is done."""
    if not ramp:
        return ramps.first_levels(max_drive)
    level = (
        ramps.next_level(ramp, level_count)
        or ramps.most_doubtful(ramp, trusted, scatter_allowance)
        or ramps.extra_level(ramp, level_count, scatter_allowance)
    )
    return [level] if level else []


def calibration_from_ramps(
    source: str, drives: Sequence[Floats], spectra: Sequence[Floats], room: Floats
) -> LampCalibration:
    """Build a calibration from each channel's drives and spectra, with no leakage or checks yet."""
    channel_ramps = [
        ChannelRamp(drives=levels, irradiance=irradiance, lux=white.lux(irradiance))
        for levels, irradiance in zip(drives, spectra, strict=True)
    ]
    calibration = LampCalibration(
        source=source,
        imported=False,
        ramps=channel_ramps,
        room_irradiance=room,
        room_lux=float(white.lux(room)),
        leakage=0,
        dead_channels=[],
        held_out={},
        additivity={},
    )
    dead_channels = np.flatnonzero(~calibration.lamp().live) + 1
    return calibration.model_copy(update={"dead_channels": dead_channels.tolist()})


def calibration_from_table(source: str, table: LampTable) -> LampCalibration:
    """Build a calibration from an imported table, and check it by leaving out its own levels."""
    held_out = left_out_errors(table.drives, table.spectra)
    calibration = calibration_from_ramps(source, table.drives, table.spectra, table.room)
    return calibration.model_copy(update={"imported": True, "held_out": held_out})


def trial_mixtures(calibration: LampCalibration) -> dict[str, list[Drives]]:
    """Choose the mixtures for each check of the model.

    At measured levels, a mixture's error is the lamp's failure to add up. Between them, it is the whole model's.
    """
    whites = trial_whites(calibration.lamp())
    measured_levels = [ramp.drives for ramp in calibration.ramps]
    at_measured_levels = snap_to_levels(whites[1::3], measured_levels)
    return {
        "additivity": [tuple(row) for row in at_measured_levels.tolist()],
        "held_out": [tuple(row) for row in whites.tolist()],
    }


def prediction_errors(calibration: LampCalibration, drives: list[Drives], measured: Floats) -> dict[str, float]:
    return largest_errors(calibration.lamp().spectrum(drives), measured)


def uniformity(spectra: Floats) -> Uniformity:
    """Compute the spread of illuminance and tint, from spectra as row by column by wavelength."""
    lux = white.lux(spectra)
    tints = white.uv_prime(spectra) - white.uv_prime(spectra.mean(axis=(0, 1)))
    return Uniformity(lux=lux, least_to_mean=lux.min() / lux.mean(), largest_uv=np.linalg.norm(tints, axis=-1).max())


def save_table(calibration: LampCalibration, path: Path, simulated: bool) -> dict[str, object]:
    """Write the lamp's table, and return its summary."""
    drives = [ramp.drives for ramp in calibration.ramps]
    spectra = [ramp.irradiance for ramp in calibration.ramps]
    write_lamp_table(path, LampTable(drives, spectra, calibration.room_irradiance, simulated))
    summary = calibration.model_dump(mode="json", exclude={"ramps", "room_irradiance"})
    summary["full_lux"] = float(sum(ramp.lux[-1] for ramp in calibration.ramps))
    summary["table"] = str(path)
    return summary
