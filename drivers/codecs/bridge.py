"""A bridge's JSON lines. docs/bridges.md describes them."""

import json
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import BadReplyError, Overload, TooDark

ReplyT = TypeVar("ReplyT", bound="Reply")
Values = Annotated[list[float], Field(min_length=2)]
_MAX_ERROR_CHARS = 300


class Reply(BaseModel):
    """A reply that says only that the request was carried out."""

    model_config = ConfigDict(allow_inf_nan=False)


class Identity(Reply):
    identity: str
    wavelength_nm: list[float] = []


class SpectrumReply(Reply):
    wavelength_nm: Values
    values: Values

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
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


def request(request_id: int, operation: str, fields: dict[str, Any]) -> bytes:
    return json.dumps({"id": request_id, "op": operation, **fields}).encode() + b"\n"


def reply(request_id: int, kind: type[ReplyT], data: bytes) -> ReplyT | None:
    """Decode the line that answers this request. Other lines are a vendor library's own output, or late."""
    *whole_lines, _ = data.split(b"\n")
    for line in whole_lines:
        try:
            message = json.loads(line[line.find(b"{") :])
        except (ValueError, RecursionError):
            continue
        if isinstance(message, dict) and message.get("id") == request_id:
            return _validate(kind, message)
    return None


def _validate(kind: type[ReplyT], message: dict[str, Any]) -> ReplyT:
    """Raise the error that the message reports, or else check it as a `kind`."""
    reported = message.get("error")
    if reported == "too_dark":
        raise TooDark
    if reported == "overload":
        raise Overload
    if reported is not None:
        reason = str(reported)[:_MAX_ERROR_CHARS].rstrip(".")
        raise BadReplyError(f"its bridge reports: {reason}")
    try:
        return kind.model_validate(message)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise BadReplyError(f"its bridge's reply is faulty: {field} {first['msg']}") from None
