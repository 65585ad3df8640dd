"""A digest in an HDF5 file's user block, since HDF5 reads a damaged dataset as wrong numbers, with no error.

A file that another program has edited counts as damaged too.
"""

import hashlib
from io import BufferedIOBase
from pathlib import Path

MARK = b"labctl run, sha256 "
USER_BLOCK_BYTES = 512
"""HDF5 leaves so many at the file's start to us."""


def _seal_of(file: BufferedIOBase) -> bytes:
    file.seek(USER_BLOCK_BYTES)
    return MARK + hashlib.file_digest(file, "sha256").hexdigest().encode()


def seal(path: Path) -> None:
    """Write the digest of a finished file into its user block."""
    with path.open("rb+") as file:
        text = _seal_of(file)
        file.seek(0)
        file.write(text)


def is_broken(path: Path) -> bool:
    """Say whether a file has changed since it was sealed. labctl 0.1.0 sealed none, and its files are trusted."""
    with path.open("rb") as file:
        start = file.read(USER_BLOCK_BYTES)
        return start.startswith(MARK) and not start.startswith(_seal_of(file))
