"""What was computed from an image, kept by the file's content, so that renaming a file costs nothing."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
from platformdirs import user_cache_path

from ...errors import InputError
from ...files import replacing
from .spaces import Array

FORMAT_VERSION = 1
"""Raise it, and the model's, whenever an image would give other features than before."""
_log = logging.getLogger(__name__)


def usual_folder() -> Path:
    return user_cache_path("labctl", appauthor=False) / "features"


def digest_of(file: Path) -> str:
    """Hash a file's content."""
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the path.") from error


class Cache:
    """A folder with a file for each array. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, digest: str, what: str, compute: Callable[[], Array]) -> Array:
        """Read an image's array, or else compute and store it. A folder that cannot be written is given up."""
        if self.folder is None:
            return compute()
        key = hashlib.sha256(f"{FORMAT_VERSION} {digest} {what}".encode()).hexdigest()
        path = self.folder / f"{key[:32]}.h5"
        with suppress(OSError, KeyError, RuntimeError), h5py.File(path, locking=False) as file:  # missing or damaged
            return np.asarray(file["values"])
        values = compute()
        try:
            with replacing(path) as draft, h5py.File(draft, "w", libver="v110") as file:
                file.attrs.update(format="labctl-features", format_version=FORMAT_VERSION)
                file.create_dataset("values", data=values, chunks=values.shape, fletcher32=True)
        except OSError as error:
            _log.warning("Features are not being cached: %s. Name another folder with --cache.", error)
            self.folder = None
        return values
