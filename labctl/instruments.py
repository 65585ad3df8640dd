"""What a driver promises. It is built from its name and settings, and touches no port until `connect`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import Field

from .settings import Settings

if TYPE_CHECKING:
    from .spectrum import Floats

SIMULATED_PORT = "simulator"

CabinetName = Literal["test", "reference"]
CABINETS: tuple[CabinetName, CabinetName] = ("test", "reference")
OTHER_CABINET: dict[CabinetName, CabinetName] = {"test": "reference", "reference": "test"}
Drives = tuple[int, ...]


class InstrumentSettings(Settings):
    driver: str
    port: str = Field(min_length=1)
    serial_number: str = ""

    @property
    def simulated(self) -> bool:
        return self.port == SIMULATED_PORT


class LightSourceSettings(InstrumentSettings):
    channels: int = Field(ge=3, le=64)
    max_drive: int = Field(ge=15, le=65535)


class Instrument(Protocol):
    async def connect(self) -> str:
        """Open the link and return a line that says what is there."""

    async def close(self) -> None: ...


class LightSource(Instrument, Protocol):
    settle_s: float

    async def apply(self, drives: Sequence[int]) -> None:
        """Return once the lamp has acknowledged the drives. Its light is steady `settle_s` later."""


class Spectroradiometer(Instrument, Protocol):
    async def measure(self) -> "tuple[Floats, Floats]":
        """Take a fresh reading: wavelengths in nm, and SI values per nm of what [geometry] says it reads."""
