"""Tables from colour-science, kept in the user's cache. Its import would cost each process a second and 140 MB."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from ..errors import LabError
from ..files import replacing
from ..version import __version__

P = ParamSpec("P")
Array = TypeVar("Array", bound=NDArray[Any])


@cache
def _origin(source: str) -> tuple[str, str, bytes]:
    """Give all that a table made by this source file depends on, besides its arguments."""
    return __version__, version("colour-science"), Path(source).read_bytes()


def disk_cached(make: Callable[P, Array]) -> Callable[P, Array]:
    """Keep the tables that a function makes in the user's cache.

    Each file has a checksum. One that is missing or damaged is made anew, and a cache may be read-only.
    """

    @wraps(make)
    def table(*args: P.args, **kwargs: P.kwargs) -> Array:
        recipe = [_origin(make.__code__.co_filename), kwargs]
        arguments = b"".join(np.asarray(argument).tobytes() for argument in args)
        digest = hashlib.sha256(repr(recipe).encode() + arguments)
        file = user_cache_path("labctl", appauthor=False) / f"{make.__name__}-{digest.hexdigest()[:16]}.npz"
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), file.open("rb") as stream:
            return cast(Array, np.load(stream)["table"])
        values = make(*args, **kwargs)
        with suppress(OSError, LabError), replacing(file) as draft, draft.open("wb") as new:
            np.savez(new, table=values)
        return values

    return table
