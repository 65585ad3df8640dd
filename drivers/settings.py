"""Each driver's table in rig.toml. docs/instruments.md explains the keys."""

import ipaddress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from labctl.errors import InputError
from labctl.instruments import SIMULATED_PORT, InstrumentSettings, LightSourceSettings, SpectrophotometerSettings
from labctl.ports import USB
from labctl.spectrum import Quantity, parse_unit
from labctl.wire.profiles import CubeProfile, MeterProfile, Profile, from_file

from .codecs.dmx import SLOTS

ART_NET_PORT = 6454
Seconds = Annotated[float, Field(gt=0, le=3600)]
SettleSeconds = Annotated[float, Field(ge=0, le=60)]
Specular = Literal["SCI", "SCE"]


def _check_unit(unit: str) -> str:
    try:
        parse_unit(unit)
    except InputError as error:
        raise ValueError(str(error)) from None
    return unit


class _WithUnit(InstrumentSettings):
    """A meter whose readings come in a unit that rig.toml names."""

    unit: Annotated[str, AfterValidator(_check_unit)]

    @property
    def quantity(self) -> Quantity:
        quantity, _ = parse_unit(self.unit)
        return quantity


class _Linked(InstrumentSettings):
    """An instrument whose driver uses a Link, and so can play back a transcript."""

    @property
    def plays_back(self) -> bool:
        return True


class SerialSettings(_Linked):
    """An instrument on a serial port, reached through pyserial or VISA."""

    link: Literal["serial", "visa"] = "serial"
    visa_library: str = ""

    @model_validator(mode="after")
    def _check_port(self) -> Self:
        is_usb_identity = self.endpoint.lower().startswith("usb:") and "::" not in self.endpoint
        if is_usb_identity and not USB.fullmatch(self.endpoint):
            raise ValueError('a USB identity is written like "usb:0403:6001:A10K3C". `labctl ports` lists them.')
        is_visa_resource = "::" in self.endpoint and "://" not in self.endpoint
        if is_visa_resource and self.link != "visa":
            raise ValueError(f'{self.endpoint} is a VISA resource. Add link = "visa".')
        return self


def _check_profile(instrument: InstrumentSettings, profile: Profile) -> None:
    """Keep the simulator's profile from real instruments and the reverse, and require a [serial] table."""
    if profile.simulated and not instrument.simulated:
        raise ValueError(
            f"its profile is the simulator's own invention, and must not be sent to {instrument.port}. "
            "Write a profile from the vendor's documentation, or with `labctl profile learn`."
        )
    if instrument.port == SIMULATED_PORT and not profile.simulated:
        raise ValueError("the simulator speaks only its own profile. Give the instrument's real port.")
    if profile.serial is None:
        raise ValueError("its profile has no [serial] table. Add one, with the baud that the vendor's program uses.")


class LedCubeSettings(LightSourceSettings, SerialSettings):
    profile: Annotated[CubeProfile, from_file(CubeProfile)]
    address: int | None = Field(None, ge=0, le=255)

    @property
    def acknowledges(self) -> bool:
        return bool(self.profile.reply)

    def can_share_port(self, other: InstrumentSettings) -> bool:
        """Allow another cube with the same serial settings, if each has an address of its own."""
        if not isinstance(other, LedCubeSettings) or other.profile.serial != self.profile.serial:
            return False
        return None not in (self.address, other.address) and self.address != other.address

    @model_validator(mode="after")
    def _check_against_profile(self) -> Self:
        """Check that the profile has a reply, and that its frame fits this cube's drives, channels and address."""
        profile = self.profile
        _check_profile(self, profile)
        if profile.reply is None:
            raise ValueError('its profile has no reply. Add the bytes that acknowledge a frame, or "" if none do.')
        if self.max_drive >= 256**profile.level_bytes:
            raise ValueError(f"max_drive = {self.max_drive} does not fit the profile's level_bytes. Correct one.")
        if profile.channels not in (None, self.channels):
            raise ValueError(
                f"channels = {self.channels}, and the profile's frame has {profile.channels}. Correct one."
            )
        if profile.has_address != (self.address is not None):
            raise ValueError(
                "an address needs both `address` here and {address} in the profile's frame. Add the other."
            )
        return self


class Src200sSettings(SerialSettings):
    profile: Annotated[MeterProfile, from_file(MeterProfile)]

    @model_validator(mode="after")
    def _check_against_profile(self) -> Self:
        _check_profile(self, self.profile)
        if self.serial_number and (not self.profile.identify or self.profile.values != "text"):
            raise ValueError("serial_number can be checked only where the profile's identify gives text. Remove it.")
        return self


class PhotoResearchSettings(SerialSettings):
    exposure_ms: int = Field(0, ge=0, le=6000, description="0 adapts")
    averages: int = Field(1, ge=1, le=99)
    sync_hz: Annotated[int, Field(ge=20, le=400)] | None = None
    timeout_s: Seconds = 300
    reply_timeout_s: Seconds = 10
    character_gap_s: float = Field(0.05, ge=0, le=1)

    @property
    def quantity(self) -> Quantity:
        return "radiance"


class SpecbosSettings(SerialSettings):
    baud: Literal[921600, 115200, 38400] = 921600
    exposure_ms: int = Field(0, ge=0, le=60000, description="0 adapts")
    averages: int = Field(1, ge=1, le=99)
    timeout_s: Seconds = 240
    reply_timeout_s: Seconds = 5


class ColorI5Settings(SpectrophotometerSettings, SerialSettings):
    specular: Specular = "SCI"
    disable_netprofiler: bool = False
    timeout_s: Seconds = 90
    reply_timeout_s: Seconds = 5


class DmxSettings(LightSourceSettings):
    """A DMX fixture, whose channels lie in order from its address, each in one slot or two."""

    address: int = Field(ge=1, le=SLOTS)
    bits: Literal[8, 16]
    fine_first: bool = False
    constants: list[Annotated[list[int], Field(min_length=2, max_length=2)]] = Field([])
    """Slots with their values, such as a master dimmer's."""
    settle_s: SettleSeconds = 0.5
    universe: int = Field(0, ge=0, le=32767)

    @property
    def acknowledges(self) -> bool:
        return False

    def slots(self, drives: list[int]) -> dict[int, int]:
        """Map each slot that the fixture uses, counted from 1, to its value for these drives."""
        byte_order: Literal["little", "big"] = "little" if self.fine_first else "big"
        levels = b"".join(drive.to_bytes(self.bits // 8, byte_order) for drive in drives)
        values = {}
        for slot, value in self.constants:
            values[slot] = value
        values.update(enumerate(levels, start=self.address))
        return values

    def _slots_when_dark(self) -> dict[int, int]:
        return self.slots([0] * self.channels)

    def can_share_port(self, other: InstrumentSettings) -> bool:
        """Allow another fixture behind the same kind of gateway, in another universe or in other slots."""
        if not isinstance(other, type(self)):
            return False
        if self.universe != other.universe:
            return True
        return self._slots_when_dark().keys().isdisjoint(other._slots_when_dark())

    @model_validator(mode="after")
    def _check_slots(self) -> Self:
        if self.max_drive >= 2**self.bits:
            raise ValueError(f"max_drive = {self.max_drive} does not fit in {self.bits} bits. Correct one.")
        slots = self._slots_when_dark()
        if not all(1 <= slot <= SLOTS and 0 <= value <= 255 for slot, value in slots.items()):
            raise ValueError(f"DMX has slots 1-{SLOTS}, with values of 0-255. Correct address or constants.")
        if len(slots) < len(self.constants) + self.channels * self.bits // 8:
            raise ValueError("constants names a slot twice, or one of the channels'. Give each slot one use.")
        return self


class EnttecSettings(DmxSettings, SerialSettings):
    universe: Literal[0] = 0
    timeout_s: Seconds = 2


class ArtNetSettings(DmxSettings):
    @property
    def node(self) -> tuple[str, int]:
        host, _, port = self.endpoint.partition(":")
        return host, int(port or ART_NET_PORT)

    @property
    def port_key(self) -> str:
        if self.port == SIMULATED_PORT:
            return self.port
        host, port = self.node
        return f"{host}:{port}"

    @model_validator(mode="after")
    def _check_node(self) -> Self:
        if self.port != SIMULATED_PORT and not self._names_one_node():
            raise ValueError('port should be one node\'s own address, like "2.0.0.10", and no broadcast.')
        return self

    def _names_one_node(self) -> bool:
        try:
            host, port = self.node
            address = ipaddress.IPv4Address(host)
        except ValueError:
            return False
        is_broadcast = address.packed[-1] == 255
        if address.is_multicast or address.is_unspecified or is_broadcast:
            return False
        return 0 < port < 65536


class BridgeSettings(_Linked):
    command: list[Annotated[str, Field(min_length=1)]] = Field(min_length=1)
    options: dict[str, Any] = Field({})
    timeout_s: Seconds = 60


class BridgeLampSettings(LightSourceSettings, BridgeSettings):
    settle_s: SettleSeconds = 0.5
    confirms: bool = False
    """Whether the vendor's call is known to wait for the lamp's own reply."""
    timeout_s: Seconds = 30

    @property
    def acknowledges(self) -> bool:
        return self.confirms

    def can_share_port(self, other: InstrumentSettings) -> bool:
        """Allow another lamp with the same command. One process serves both, and tells them apart by their options."""
        return isinstance(other, BridgeLampSettings) and other.command == self.command and other.options != self.options


class BridgeMeterSettings(BridgeSettings, _WithUnit):
    pass


class _WithFullScale(SpectrophotometerSettings):
    full_scale: Literal[1, 100]
    """What a perfect white reads."""


class BridgeSpectrophotometerSettings(_WithFullScale, BridgeSettings):
    pass


class XriteSettings(_WithFullScale, _Linked):
    """An instrument behind X-Rite's DLL. Its port is the DLL's path."""

    python: str = "python"
    options: dict[str, str] = Field({})
    timeout_s: Seconds = 90


class FolderSettings(InstrumentSettings):
    """An instrument whose program exports its readings. Its port is the folder."""

    pattern: str = Field(min_length=1)
    exports: Literal["operator", "continuous", "macro"]
    stable_s: float = Field(0.5, gt=0, le=60)
    timeout_s: Seconds = 300

    @property
    def instruction(self) -> str:
        if self.exports == "operator":
            return "Take one reading in the instrument's program now, and export it."
        return ""


class FolderMeterSettings(FolderSettings, _WithUnit):
    last_nm: float = Field(780, ge=700, description="An export that ends before it was cut short")
    column: int | None = Field(None, ge=2, description="Of the values, where there are several")


class FolderSpectrophotometerSettings(SpectrophotometerSettings, FolderSettings):
    """A spectrophotometer's folder. The conditions stand in for those that a file leaves out."""

    specular: Specular | Literal[""] = ""
    aperture: str = ""
    uv: str = ""
