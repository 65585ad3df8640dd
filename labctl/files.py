"""Reading users' files within a size limit, and replacing ours in one step."""

import itertools
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError, LabError

_BYTES_PER_MB = 1_000_000
_RETRY_WAITS_S = (0.02, 0.1, 0.3, 0.6)
"""The waits between tries to replace a file that another program holds."""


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
    """Read the whole of a user's file, unless it is too large."""
    with reading(path, limit_mb) as file:
        content = file.read(limit_mb * _BYTES_PER_MB + 1)
    _check_size(path, len(content), limit_mb)  # a pipe tells no size beforehand
    return content


def _check_size(path: Path, size_bytes: int, limit_mb: int) -> None:
    if size_bytes > limit_mb * _BYTES_PER_MB:
        raise InputError(f"{path} is over the limit of {limit_mb} MB. Check that it is the right file.")


def check_new(path: Path) -> None:
    """Refuse a path that exists."""
    if path.exists():
        raise InputError(f"{path} exists, and labctl overwrites nothing. Name a new file.")


def state_of(*files: Path) -> tuple[object, ...]:
    """Give a key that changes whenever one of these files does, under which what was read from them can be cached."""
    stats = (file.stat() for file in files)
    return tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats)


def is_writable(folder: Path) -> bool:
    """Try to write in a folder, making it if need be. Asking is not enough, as Windows' answer ignores permissions."""
    test_file = folder / f".{secrets.token_hex(8)}.tmp"
    try:
        folder.mkdir(exist_ok=True)
        test_file.touch()
        test_file.unlink()
    except OSError:
        return False
    return True


def set_aside(files: list[Path]) -> None:
    """Rename files that are about to be replaced, so that what they hold can still be looked into."""
    for number in itertools.count(1):
        names = [file.with_name(f"replaced-{number}-{file.name}") for file in files]
        if not any(name.exists() for name in names):
            break
    for file, name in zip(files, names, strict=True):
        file.rename(name)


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
    """Rename the draft over the file, in several tries.

    Windows refuses while any program has either file open, as a reader or a virus scanner does for a moment.
    """
    for wait_s in _RETRY_WAITS_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(wait_s)
    raise LabError(f"{path} cannot be replaced. Close any program that has it open, and check its permissions.")
