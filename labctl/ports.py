"""This computer's serial ports, found without opening one. Their names move, and a USB identity does not."""

import re
from dataclasses import dataclass

USB = re.compile(r"usb:([0-9a-f]{4}):([0-9a-f]{4})(?::(.+))?", re.IGNORECASE)


@dataclass(frozen=True)
class SerialPort:
    device: str
    description: str
    usb: str | None
    """Its USB identity, as rig.toml takes it."""


def serial_ports() -> list[SerialPort]:
    """List the ports, in order of their device names."""
    from serial.tools.list_ports import comports

    ports = []
    for port in sorted(comports(), key=lambda port: port.device):
        usb = None
        if port.vid is not None:
            usb = f"usb:{port.vid:04x}:{port.pid:04x}:{port.serial_number or ''}".rstrip(":")
        ports.append(SerialPort(port.device, port.description, usb))
    return ports


def matching(identity: str, ports: list[SerialPort]) -> list[SerialPort]:
    """Pick the ports with this USB identity. One with no serial number matches every port of its make."""
    return [port for port in ports if f"{port.usb}:".casefold().startswith(f"{identity}:".casefold())]


def resolve(port: str) -> str:
    """Turn a USB identity into a device name, and raise OSError unless it has just one. Leave other ports alone."""
    if not USB.fullmatch(port):
        return port
    match matching(port, serial_ports()):
        case [only]:
            return only.device
        case []:
            raise OSError("no such USB device is plugged in; `labctl ports` lists those that are")
        case several:
            devices = " and ".join(candidate.device for candidate in several)
            raise OSError(f"that matches {devices}; `labctl ports` gives a name for each")
