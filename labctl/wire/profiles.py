"""The profiles' schema. docs/profiles.md explains each key."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from ..errors import InputError
from ..settings import Settings, name_unknown, read_toml
from . import layout
from .checksums import CHECKSUMS, ByteOrder
from .layout import ANY_BYTE, CHECKSUM_TOKENS, channel_token


def _layout_with(*fields: str) -> AfterValidator:
    """Make a validator for a layout that may have these fields and a checksum."""
    return AfterValidator(partial(layout.check, allowed=(*fields, *CHECKSUM_TOKENS)))


_FrameLayout = Annotated[str, Field(max_length=5000), _layout_with("{levels}", "{1}", "{address}")]
_ReplyLayout = Annotated[str, Field(max_length=5000), _layout_with("{frame}", "{address}", ANY_BYTE)]


def _known_checksum(name: str) -> str:
    if name.lower() not in ("none", *CHECKSUMS):
        raise ValueError(name_unknown("checksum", name, ["none", *CHECKSUMS]))
    return name.lower()


class SerialLine(Settings):
    baud: int = Field(gt=0)
    data_bits: Literal[7, 8] = 8
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1
    flow_control: Literal["none", "rts_cts", "xon_xoff"] = "none"


class Profile(Settings):
    format_version: Literal[1]
    simulated: bool = False
    source: str = Field(min_length=1, description="Where the frames come from: a manual, or captures")
    serial: SerialLine | None = None
    """A driver needs it. Captures do not tell it."""
    timeout_s: float = Field(2, gt=0, le=600)
    checksum: Annotated[str, AfterValidator(_known_checksum)] = "none"
    checksum_byte_order: ByteOrder = "big"

    def fill(self, frame: str, field: Callable[[str], bytes]) -> bytes:
        """Build a frame from its layout, with this profile's checksum. `field` gives each field's bytes."""
        return layout.fill(frame, field, CHECKSUMS.get(self.checksum), self.checksum_byte_order)

    def _check_checksum(self, *layouts: str) -> None:
        has_place = any("{checksum}" in each for each in layouts)
        has_name = self.checksum != "none"
        if has_place != has_name:
            raise ValueError(
                "a checksum needs both its name in `checksum` and its place, as {checksum}. Add the other."
            )


class CubeProfile(Profile):
    frame: _FrameLayout
    """{levels} is every channel in order, and {3} the third alone."""
    level_bytes: Literal[1, 2]
    byte_order: ByteOrder = "big"
    reply: _ReplyLayout | None = None
    """Empty for a cube that gives none. A driver needs it said."""
    settle_s: float = Field(0.5, ge=0, le=60)

    @property
    def channels(self) -> int | None:
        """The number of channels, or None where the frame takes any number."""
        numbers = [int(token[1:-1]) for token in layout.tokens(self.frame) if token[1:-1].isdecimal()]
        return max(numbers, default=None)

    @property
    def has_address(self) -> bool:
        return "{address}" in self.frame

    def frame_for(self, levels: Sequence[int], address: int | None = None) -> bytes:
        """Build the frame that sets these levels, and refuse any that do not fit it."""
        if self.channels not in (None, len(levels)):
            raise InputError(f"The profile has {self.channels} channels, and {len(levels)} levels were given.")
        if not all(0 <= level < 256**self.level_bytes for level in levels):
            raise InputError(f"The profile takes levels of 0-{256**self.level_bytes - 1}.")
        if self.has_address and address is None:
            raise InputError("The profile's frame has an {address}. Give the cube's.")
        packed = [int(level).to_bytes(self.level_bytes, self.byte_order) for level in levels]
        fields = {channel_token(channel): level for channel, level in enumerate(packed, start=1)}
        fields |= {"{levels}": b"".join(packed), "{address}": bytes([address or 0])}
        return self.fill(self.frame, fields.__getitem__)

    @model_validator(mode="after")
    def _sets_each_channel(self) -> Self:
        self._check_checksum(self.frame, self.reply or "")
        placed = [token for token in layout.tokens(self.frame) if token == "{levels}" or token[1:-1].isdecimal()]
        every_channel = {channel_token(channel) for channel in range(1, (self.channels or 0) + 1)}
        names_each_channel = bool(placed) and set(placed) == every_channel
        if placed != ["{levels}"] and not names_each_channel:
            raise ValueError("frame needs {levels} once, or else each of {1}, {2} and so on. Correct it.")
        return self


class MeterProfile(Profile):
    """Commands and replies are lines of text or, where `values` names a binary type, layouts."""

    values: Literal["text", "float32", "float64", "uint16", "uint32", "int16", "int32"] = "text"
    byte_order: ByteOrder = "big"
    terminator: str = Field("\r\n", min_length=1)
    reply_terminator: str | None = Field(None, min_length=1)
    identify: str = ""
    identity_prefix: str = ""
    set_up: dict[str, str] = Field({})
    """Each command, with the reply that accepts it."""
    measure: str = Field(min_length=1)
    spectrum: str = ""
    """A line's prefix, or a layout with {values}."""
    separator: str = Field(",", min_length=1)
    has_wavelengths: bool = False
    first_nm: float = Field(gt=0, le=400)
    last_nm: float = Field(ge=700, le=3000)
    step_nm: float = Field(ge=0.05, le=10)
    scale_to_si: float = Field(gt=0, le=1e12)
    stale_scans: int = Field(0, ge=0, le=5)
    too_dark: str = ""
    overload: str = ""
    errors: dict[str, str] = Field({})

    @property
    def points(self) -> int:
        return round((self.last_nm - self.first_nm) / self.step_nm) + 1

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        """Check the keys that depend on each other."""
        if abs(self.first_nm + (self.points - 1) * self.step_nm - self.last_nm) > 1e-6:
            raise ValueError("step_nm does not lead from first_nm to last_nm. Correct one of the three.")
        if bool(self.identify) != bool(self.identity_prefix):
            raise ValueError("identify needs identity_prefix, which is how its reply starts. Give both, or neither.")
        if self.values == "text":
            self._check_checksum()
        else:
            self._check_binary_layouts()
        return self

    def _check_binary_layouts(self) -> None:
        """Check that commands and codes are constant bytes, and that a spectrum cannot be taken for an error."""
        constants = [self.identify, self.identity_prefix, self.measure, self.too_dark, self.overload]
        for constant in (*constants, *self.errors, *self.set_up, *self.set_up.values()):
            layout.check(constant, ())
        self._check_checksum(layout.check(self.spectrum, ("{values}", ANY_BYTE, *CHECKSUM_TOKENS)))
        for code in (self.too_dark, self.overload, *self.errors):
            if code and self._spectrum_may_begin_like(code):
                raise ValueError(
                    f"a spectrum could begin like the error {code!r}. Give its layout its fixed first bytes."
                )
        if layout.tokens(self.spectrum).count("{values}") != 1:
            raise ValueError('a binary spectrum needs {values} once, like spectrum = "AA ?? [ {values} ] {checksum}".')

    def _spectrum_may_begin_like(self, code: str) -> bool:
        without_brackets = [token for token in layout.tokens(self.spectrum) if token not in ("[", "]")]
        fixed_start = takewhile(layout.is_constant, without_brackets)
        return all(byte == fixed for byte, fixed in zip(layout.tokens(code), fixed_start, strict=False))


def from_file(model: type[Profile]) -> BeforeValidator:
    """Make a setting that names a profile file hold the profile itself."""

    def load(name: Any, info: ValidationInfo) -> Any:
        """Read the named profile. The context is the folder of the file that names it."""
        if isinstance(name, dict | Profile):
            return name
        if not isinstance(name, str) or info.context is None:
            raise ValueError("should be the path of a wire profile, in quotes.")
        return read_toml(info.context / name, model)[0]

    return BeforeValidator(load)
