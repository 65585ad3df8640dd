"""The daemon's client, for scripts, notebooks and labctl's own commands and UI. `aio` has it for asyncio."""

from .blocking import Client, connect
from .http import DaemonLostError
from .rehearsal import RehearsalTrial
from .results import Light, Reading

__all__ = ["Client", "DaemonLostError", "Light", "Reading", "RehearsalTrial", "connect"]
