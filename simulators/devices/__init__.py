"""The instruments' side of the wire, written apart from the drivers so that one mistake cannot pass twice."""

from asyncio import StreamReader
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from labctl.instruments import Drives
from labctl.spectrum import Floats

OutOfRange = Literal["saturation", "too_dark"]
Expose = Callable[[], Awaitable[Floats | OutOfRange]]
"""Takes a reading, on the 1 nm grid."""


@dataclass(frozen=True)
class Fixture:
    """A lamp of the scene, as the device that drives it sees it."""

    channels: int
    max_drive: int
    set_drives: Callable[[Drives], None]

    def darken(self) -> None:
        self.set_drives((0,) * self.channels)


class Device:
    """What is at the far end of one port."""

    baud: int | None = None
    """At any other, it understands nothing."""

    async def request(self, reader: StreamReader) -> bytes:
        """Read the next whole request."""
        raise NotImplementedError

    def respond(self, request: bytes) -> AsyncIterator[bytes]:
        """Carry out a request, and yield the pieces of its reply."""
        raise NotImplementedError

    def opened(self) -> None:
        """Note that a program has just opened its port."""

    def power_cycle(self) -> None:
        """Forget all that it was told."""
