"""Reading users' files within a size limit, and replacing ours in one step."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError, LabError

_HELD_FOR_S = (0.02, 0.1, 0.3, 0.6)


@contextmanager
def reading(path: Path, limit_mb: int) -> Iterator[BinaryIO]:
    """Open a user's file, and refuse one that is too large before any of it is read."""
    try:
        with path.open("rb") as file:
            _check_size(path, os.fstat(file.fileno()).st_size, limit_mb)
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def read_bytes(path: Path, limit_mb: int) -> bytes:
    with reading(path, limit_mb) as file:
        content = file.read(limit_mb * 1_000_000 + 1)
    _check_size(path, len(content), limit_mb)  # a pipe tells no size beforehand
    return content


def _check_size(path: Path, size_bytes: int, limit_mb: int) -> None:
    if size_bytes > limit_mb * 1_000_000:
        raise InputError(f"{path} is over the limit of {limit_mb} MB. Check that it is the right file.")


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and labctl overwrites nothing. Name a new file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write. Readers see the old file or the whole new one, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while any program has either file open, as a reader or a virus scanner does for a moment."""
    for wait_s in _HELD_FOR_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(wait_s)
    raise LabError(f"{path} cannot be replaced. Close any program that has it open, and check its permissions.")
