"""A digest after the end of an HDF5 file, since HDF5 reads a damaged dataset as wrong numbers, with no error.

HDF5 ignores what follows its own end. A file that another program has edited counts as damaged too.
"""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

_MARK = b"labctl-sha256:"
_LENGTH = len(_MARK) + hashlib.sha256().digest_size
_CHUNK_BYTES = 1 << 20


def _digest(file: BinaryIO, size_bytes: int) -> bytes:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, size_bytes, _CHUNK_BYTES):
        digest.update(file.read(min(_CHUNK_BYTES, size_bytes - start)))
    return _MARK + digest.digest()


def seal(path: Path) -> None:
    with path.open("rb+") as file:
        file.write(_digest(file, file.seek(0, os.SEEK_END)))


def is_broken(path: Path) -> bool:
    """Say whether a file has changed since it was sealed. One with no seal is trusted, unless it ends blank."""
    with path.open("rb") as file:
        size_bytes = file.seek(0, os.SEEK_END) - _LENGTH
        if size_bytes < 0:
            return True
        file.seek(size_bytes)
        ending = file.read()
        if ending.startswith(_MARK):
            return ending != _digest(file, size_bytes)
        return not any(ending)
