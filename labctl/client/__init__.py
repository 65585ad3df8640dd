"""The daemon's client, for scripts, notebooks and labctl's own commands and UI. `aio` has it for asyncio."""

from .blocking import Client, connect
from .http import DaemonLostError
from .results import Light, Reading

__all__ = ["Client", "DaemonLostError", "Light", "Reading", "connect"]
