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
    """A model that can be written to a file, and read again."""

    grounds: str = ""
    """For a study's model: a digest of the records that it was fitted to."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, in place of any file at that path."""
        with replacing(Path(path)) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def _parse(cls, path: Path, limit_mb: int) -> Self:
        """Read a model's file, unless it is too large to parse safely or comes from a later labctl."""
        content = read_bytes(path, limit_mb)
        marks = content.count(b"[") + content.count(b"{") + content.count(b'"')
        if marks > _MOST_MARKS or content.count(b",") > _MOST_VALUES:
            raise InputError(f"{path.name} holds more than any labctl model. Check that it is the right file.")
        stored = from_json(content)
        latest_format = cls.model_fields["format_version"].default
        if isinstance(stored, Mapping) and stored.get("format_version", 1) > latest_format:
            raise InputError(f"{path.name} has format {stored['format_version']}, from a later labctl. Upgrade.")
        return cls.model_validate(stored)
