"""A bridge's JSON lines. docs/bridges.md describes them."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import BadReplyError, Overload, TooDark

ReplyT = TypeVar("ReplyT", bound="Reply")
Values = Annotated[list[float], Field(min_length=2)]


class Reply(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Identity(Reply):
    identity: str
    wavelength_nm: list[float] = []


class SpectrumReply(Reply):
    wavelength_nm: Values
    values: Values

    @model_validator(mode="after")
    def _pairs_up(self) -> Self:
        if len(self.wavelength_nm) != len(self.values):
            raise ValueError(f"{len(self.values)} values for {len(self.wavelength_nm)} wavelengths")
        return self


class CalibrationReply(Reply):
    calibrated: bool
    steps: list[str]


class ReflectanceReply(SpectrumReply):
    specular: Literal["SCI", "SCE", ""] = ""
    aperture: str = ""
    uv: str = ""
    mode: str = ""


class Reflectances(Reply):
    readings: list[ReflectanceReply] = Field(min_length=1)


def request(number: int, operation: str, fields: dict[str, Any]) -> bytes:
    return json.dumps({"id": number, "op": operation, **fields}).encode() + b"\n"


def reply(number: int, kind: type[ReplyT], data: bytes) -> ReplyT | None:
    """Other lines are a vendor library's chatter, or late."""
    for line in data.split(b"\n")[:-1]:
        message = None
        with suppress(ValueError, RecursionError):
            message = json.loads(line[line.find(b"{") :])
        if not isinstance(message, dict) or message.get("id") != number:
            continue
        if message.get("error") in ("too_dark", "overload"):
            raise TooDark if message["error"] == "too_dark" else Overload
        if message.get("error") is not None:
            raise BadReplyError(f"its bridge reports: {str(message['error'])[:300].rstrip('.')}")
        try:
            return kind.model_validate(message)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadReplyError(
                f"its bridge's reply is faulty: {'.'.join(map(str, first['loc']))} {first['msg']}"
            ) from None
    return None
