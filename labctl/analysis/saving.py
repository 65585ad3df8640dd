"""A model's JSON file, which carries its format's version."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Self

from pydantic_core import from_json

from ..errors import InputError
from ..files import read_bytes, replacing
from ..settings import Stored

_MOST_MARKS = 1_200_000
"""Brackets and quotes. Each costs a hundred bytes or so, before the file can be judged."""
_MOST_VALUES = 6_000_000


class Saved(Stored):
    grounds: str = ""
    """For a study's model: a digest of the records that it was fitted to."""

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def _parsed(cls, path: Path, limit_mb: int) -> Self:
        content = read_bytes(path, limit_mb)
        if sum(map(content.count, (b"[", b"{", b'"'))) > _MOST_MARKS or content.count(b",") > _MOST_VALUES:
            raise InputError(f"{path.name} holds more than any labctl model. Check that it is the right file.")
        stored = from_json(content)
        if isinstance(stored, Mapping) and stored.get("format_version", 1) > cls.model_fields["format_version"].default:
            raise InputError(f"{path.name} has format {stored['format_version']}, from a later labctl. Upgrade.")
        return cls.model_validate(stored)
