"""The daemon's MQTT interface."""

from .bridge import Bridge

__all__ = ["Bridge"]
