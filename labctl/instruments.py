"""What a driver promises. It is built from its name, settings and site, and touches no port until `connect`."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from pydantic import Field

from .settings import Settings

if TYPE_CHECKING:
    from .spectrum import Floats, Quantity, Reflectance

SIMULATED_PORT = "simulator"
SIMULATED_ELSEWHERE = "simulator@"
"""The prefix for the port of an instrument that `labctl simulate` serves."""
SIMULATED_MARK = "labctl-simulated"
"""A word in the identity of every simulated instrument that has one."""

CabinetName = Literal["test", "reference"]
CABINETS: tuple[CabinetName, CabinetName] = ("test", "reference")
OTHER_CABINET: dict[CabinetName, CabinetName] = {"test": "reference", "reference": "test"}
Drives = tuple[int, ...]
Direction = Literal["sent", "received"]


class InstrumentSettings(Settings):
    """An instrument's table in rig.toml. A driver extends it with keys of its own."""

    driver: str
    port: str = Field(min_length=1)
    """Where the instrument is, in its driver's terms."""
    serial_number: str = ""
    transcript: str = ""

    @property
    def simulated(self) -> bool:
        return self.port == SIMULATED_PORT or self.port.startswith(SIMULATED_ELSEWHERE)

    @property
    def endpoint(self) -> str:
        """The port, without the prefix that marks a simulator."""
        return self.port.removeprefix(SIMULATED_ELSEWHERE)

    @property
    def port_key(self) -> str:
        """The port, in a form that is the same for all its spellings."""
        return self.endpoint.casefold()

    @property
    def instruction(self) -> str:
        """What the operator must do for each reading, if anything."""
        return ""

    @property
    def quantity(self) -> "Quantity | None":
        """What a meter reads, where its settings say."""
        return None

    @property
    def plays_back(self) -> bool:
        """Whether its driver takes a site's `playback` for the instrument."""
        return False

    def can_share_port(self, other: "InstrumentSettings") -> bool:
        """Say whether this instrument and another may be on one port."""
        return False


class LightSourceSettings(InstrumentSettings):
    channels: int = Field(ge=3, le=64)
    max_drive: int = Field(ge=15, le=65535)

    @property
    def acknowledges(self) -> bool:
        """Whether the lamp itself says that it took its drives. If not, only the meter can tell."""
        return True


class SpectrophotometerSettings(InstrumentSettings):
    calibration_valid_h: float = Field(8, gt=0, le=720)


@dataclass(frozen=True)
class Site:
    """A driver's surroundings."""

    folder: Path = Path()
    """The study's folder, from which paths in settings start."""
    quantity: "Quantity" = "radiance"
    """What [geometry] says that the meter reads."""
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """One dictionary for all of a rig's drivers, so that several can use one port."""
    tap: Callable[[Direction, bytes], None] | None = None
    """A function to call with all bytes that are sent or received, for a transcript."""
    playback: Sequence[tuple[Direction, bytes]] | None = None
    """A transcript's bytes, to use in place of the instrument."""


class Instrument(Protocol):
    """What every driver does.

    Its errors are InstrumentErrors that begin with its name. It outlives any of them, and a cancellation.
    """

    async def connect(self) -> str:
        """Open the link if need be, and return a line that says what is there."""

    async def close(self) -> None: ...


class LightSource(Instrument, Protocol):
    settle_s: float

    async def apply(self, drives: Sequence[int]) -> bool | None:
        """Set the drives, and return once the lamp has acknowledged them. Its light is steady `settle_s` later.

        True says that its link had been broken since the last call, so that it may have been dark meanwhile.
        """


class Spectroradiometer(Instrument, Protocol):
    async def measure(self) -> "tuple[Floats, Floats]":
        """Take a fresh reading: wavelengths in nm, and SI values per nm of what [geometry] says it reads."""


class CalibrationState(NamedTuple):
    is_calibrated: bool
    steps: dict[str, str]
    """The steps of a calibration, in order, each with what the operator must do before it."""


class Spectrophotometer(Instrument, Protocol):
    async def calibration(self) -> CalibrationState:
        """Say whether it is calibrated, and what steps a calibration has."""

    async def calibrate(self, step: str) -> None:
        """Carry out one of the steps that `calibration` names."""

    async def measure(self) -> "list[Reflectance]":
        """Take a fresh reading of the sample at the port, in each mode that the instrument gives."""
