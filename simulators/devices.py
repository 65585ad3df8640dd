"""The instruments' side of the wire, written apart from the drivers so that one mistake cannot pass twice.

Both dialects are labctl's own invention. They are not THOUSLITE's or Everfine's.
"""

import struct
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable

from labctl.instruments import Drives
from labctl.spectrum import Floats

_CUBE_HEADER = b"SIM"
_ACK, _NAK = b"\x06", b"\x15"
IDENTITY = b"ID labctl simulated spectroradiometer"


async def serve_cube(
    reader: StreamReader, writer: StreamWriter, channels: int, max_drive: int, light: Callable[[Drives], None]
) -> None:
    """A frame is "SIM", a big-endian 16-bit level a channel, and the levels' byte sum."""
    while True:
        await reader.readuntil(_CUBE_HEADER)
        body = await reader.readexactly(2 * channels + 1)
        drives = struct.unpack(f">{channels}H", body[:-1])
        is_valid = sum(body[:-1]) & 0xFF == body[-1] and max(drives) <= max_drive
        if is_valid:
            light(drives)
        writer.write(_ACK if is_valid else _NAK)


async def serve_meter(reader: StreamReader, writer: StreamWriter, expose: Callable[[], Awaitable[Floats]]) -> None:
    """Lines of ASCII. A spectrum is "SPD", then 380-780 nm at 1 nm in milliwatts."""
    while True:
        match (await reader.readuntil(b"\r\n")).strip():
            case b"ID?":
                reply = IDENTITY
            case b"MEASURE":
                reply = b"SPD " + b",".join(b"%.5e" % value for value in (await expose() * 1000).tolist())
            case _:
                reply = b"ERROR 1"
        writer.write(reply + b"\r\n")
