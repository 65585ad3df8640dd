"""Lamps whose true light is a formula, so that designs can be judged without the lamp model."""

from dataclasses import dataclass

import numpy as np

from labctl.light.lamp import Lamp
from labctl.spectrum import GRID_NM


def band(centre_nm, width_nm):
    return np.exp(-2.77 * ((GRID_NM - centre_nm) / width_nm) ** 2)


@dataclass(frozen=True)
class OddLamp:
    channels: int = 12
    max_drive: int = 1023
    dead: int | None = None
    threshold: float = 0
    """The share of full drive below which every other channel emits nothing."""
    jumps: bool = False
    """Whether such a channel then comes on at once, or from nothing."""
    ripple: float = 0
    """Of full output. It makes the ramps dip."""
    scale: float = 0.004

    def channel(self, index, drive):
        level = drive / self.max_drive
        start = self.threshold * (index % 2 == 0)
        lit = level * (level >= start) if self.jumps else max(level - start, 0) / (1 - start)
        output = lit * (1.3 - 0.3 * lit) + self.ripple * min(5 * lit, 1) * np.sin(40 * level + index)
        if index == 0:
            shape = band(450, 22) + band(580, 130)
        else:
            ends_nm = (455, 625) if self.channels < 6 else (425, 665)
            shape = band(np.linspace(*ends_nm, self.channels - 1)[index - 1] + 3 * level, 30)
        return self.scale * output * shape * (index != self.dead)

    def light(self, drives):
        return sum(self.channel(index, drive) for index, drive in enumerate(drives))

    def model(self):
        """The lamp as a faultless calibration would know it."""
        drives = np.unique(np.linspace(0, self.max_drive, 17).round())[1:]
        ramps = [np.array([self.channel(index, drive) for drive in drives]) for index in range(self.channels)]
        return Lamp.fit([drives] * self.channels, ramps)

    def write(self, path, levels=33):
        drives = np.unique(np.linspace(0, self.max_drive, levels).round()).astype(int)
        rows = [[c + 1, d, *self.channel(c, d)] for c in range(self.channels) for d in drives]
        header = ",".join(["channel", "drive", *(f"{nm:g}" for nm in GRID_NM)])
        np.savetxt(path, rows, "%.7g", ",", header=header, comments="")
        return path


ODD_LAMPS = {
    "32 channels": OddLamp(channels=32, scale=0.002),
    "8 bits": OddLamp(max_drive=255),
    "16 bits": OddLamp(max_drive=65535),
    "a dead channel": OddLamp(channels=16, dead=5),
    "a late start": OddLamp(threshold=0.125),
    "a jump, in 16 bits": OddLamp(max_drive=65535, threshold=0.0624, jumps=True),
    "ramps that dip": OddLamp(ripple=0.035),
}
