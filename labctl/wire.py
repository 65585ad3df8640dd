"""Wire profiles: an instrument's frames, described by its owner, since no vendor protocol is public."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from .settings import Settings, read_toml


def _checked_hex(text: str) -> str:
    try:
        return bytes.fromhex(text).hex(" ")
    except ValueError:
        raise ValueError(f'{text!r} is not hexadecimal. Write bytes like "AA 01".') from None


Hex = Annotated[str, AfterValidator(_checked_hex)]


class SerialLine(Settings):
    baud: int = Field(gt=0)
    data_bits: Literal[7, 8] = 8
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1


class Profile(Settings):
    format_version: Literal[1]
    simulated: bool = False
    source: str = Field(min_length=1, description="Where the frames come from: a manual, or captures")
    serial: SerialLine
    timeout_s: float = Field(gt=0, le=600)


class CubeProfile(Profile):
    """A frame is the header, a level for each channel, the checksum and the trailer."""

    header: Hex
    level_bytes: Literal[1, 2]
    byte_order: Literal["big", "little"]
    checksum: Literal["none", "sum8", "xor8"]
    checksum_from: int = Field(0, ge=0)
    trailer: Hex = ""
    reply: Hex = Field(min_length=2)
    settle_s: float = Field(ge=0, le=60)


class MeterProfile(Profile):
    """Commands and replies are lines of text. A spectrum is a prefix, then a value for each wavelength."""

    terminator: str = Field(min_length=1)
    identify: str = Field(min_length=1)
    identity_prefix: str = Field(min_length=1)
    measure: str = Field(min_length=1)
    spectrum_prefix: str = ""
    separator: str = Field(min_length=1)
    first_nm: float = Field(gt=0, le=400)
    last_nm: float = Field(ge=700, le=3000)
    step_nm: float = Field(ge=0.05, le=10)
    scale_to_si: float = Field(gt=0)
    errors: dict[str, str] = Field({})

    @property
    def points(self) -> int:
        return round((self.last_nm - self.first_nm) / self.step_nm) + 1

    @model_validator(mode="after")
    def _grid_is_whole(self) -> Self:
        if abs(self.first_nm + (self.points - 1) * self.step_nm - self.last_nm) > 1e-6:
            raise ValueError("step_nm does not lead from first_nm to last_nm. Correct one of the three.")
        return self


def from_file(model: type[Profile]) -> BeforeValidator:
    """Make a setting that names a profile file hold the profile itself."""

    def load(name: Any, info: ValidationInfo) -> Profile:
        if not isinstance(name, str) or info.context is None:
            raise ValueError("should be the path of a wire profile, in quotes.")
        return read_toml(info.context / name, model)[0]

    return BeforeValidator(load)
