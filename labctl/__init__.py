"""labctl runs a colour-science lab. See `metrics`, `design`, `region`, `read_spectra`, `load` and `connect`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from .client import connect
    from .formats.ratings_table import read_ratings
    from .formats.reader import read_spectra
    from .formats.samples_table import read_samples
    from .frames import load
    from .light.metrics import metrics
    from .offline import design, read_lamp, region

__all__ = [
    "__version__",
    "connect",
    "design",
    "load",
    "metrics",
    "read_lamp",
    "read_ratings",
    "read_samples",
    "read_spectra",
    "region",
]

_HOMES = {"connect": ".client", "load": ".frames", "metrics": ".light.metrics"}
_HOMES |= dict.fromkeys(["design", "read_lamp", "region"], ".offline")
_HOMES |= {"read_ratings": ".formats.ratings_table", "read_samples": ".formats.samples_table"}
_HOMES |= {"read_spectra": ".formats.reader"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `labctl --help` does not wait for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module 'labctl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
