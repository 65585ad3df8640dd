"""Instrument drivers. None has been run on hardware: docs/rig.md gives each one's evidence."""

from labctl.plugins import Plugin

from .settings import LedCubeSettings, Src200sSettings

LEDCUBE = Plugin(f"{__name__}.ledcube:LedCube", LedCubeSettings)
SRC200S = Plugin(f"{__name__}.src200s:Src200s", Src200sSettings)
