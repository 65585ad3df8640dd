"""Each driver's table in rig.toml."""

from typing import Annotated, Self

from pydantic import model_validator

from labctl.instruments import InstrumentSettings, LightSourceSettings
from labctl.wire import CubeProfile, MeterProfile, Profile, from_file


def _refuse_invented_frames(instrument: InstrumentSettings, profile: Profile) -> None:
    if profile.simulated and not instrument.simulated:
        raise ValueError(
            f"its profile is the simulator's own invention, and must not be sent to {instrument.port}. "
            "Write a profile from the vendor's documentation or from captures."
        )


class LedCubeSettings(LightSourceSettings):
    profile: Annotated[CubeProfile, from_file(CubeProfile)]

    @model_validator(mode="after")
    def _suits_the_profile(self) -> Self:
        _refuse_invented_frames(self, self.profile)
        if self.max_drive >= 256**self.profile.level_bytes:
            raise ValueError(f"max_drive = {self.max_drive} does not fit the profile's level_bytes. Correct one.")
        return self


class Src200sSettings(InstrumentSettings):
    profile: Annotated[MeterProfile, from_file(MeterProfile)]

    @model_validator(mode="after")
    def _suits_the_profile(self) -> Self:
        _refuse_invented_frames(self, self.profile)
        return self
