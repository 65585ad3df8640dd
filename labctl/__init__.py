"""labctl runs a colour-science lab. See `metrics`, `design`, `region`, `load` and `connect`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from .client import connect
    from .light.metrics import metrics
    from .offline import design, read_lamp, region
    from .records.runs import load

__all__ = ["__version__", "connect", "design", "load", "metrics", "read_lamp", "region"]

_HOMES = {"connect": ".client", "load": ".records.runs", "metrics": ".light.metrics"}
_HOMES |= dict.fromkeys(["design", "read_lamp", "region"], ".offline")


def __getattr__(name: str) -> object:
    # Imported on first use, so that `labctl --help` does not wait for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module 'labctl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
