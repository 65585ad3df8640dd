"""The MQTT face."""

from .bridge import Bridge

__all__ = ["Bridge"]
