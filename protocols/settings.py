"""The protocols' own tables in study.toml."""

from pydantic import Field

from labctl.settings import Settings


class CalibrateSettings(Settings):
    levels: int = Field(10, ge=3, le=30, description="Drives measured for each channel")


class TuneSettings(Settings):
    attempts: int = Field(8, ge=1, le=50, description="Sets of drives tried before a light fails")
    most_confirmations: int = Field(50, ge=3, le=200, description="Readings averaged for one confirmation")
