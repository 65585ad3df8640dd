"""Any DMX luminaire, through an Enttec USB Pro or an Art-Net node. No fixture says what it received."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from labctl.errors import LostInstrumentError
from labctl.instruments import Site
from labctl.wire.profiles import SerialLine

from .codecs import dmx
from .links.lines import open_serial
from .links.link import Link
from .links.port import Port
from .settings import ArtNetSettings, DmxSettings, EnttecSettings

FRAME_S = 1 / 44
_COPIES_OF_A_CHANGE = 3
_RESEND_S = 0.9


@dataclass
class _Universe:
    """The slots of a DMX universe. Its fixtures share it, since each frame sets them all."""

    slots: bytearray = field(default_factory=lambda: bytearray(dmx.SLOTS))
    sequence: int = 0
    send_lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _DmxFixture:
    """A luminaire that occupies some of a universe's slots."""

    def __init__(self, settings: DmxSettings, site: Site) -> None:
        self._settings = settings
        self.settle_s = settings.settle_s
        key = (_Universe, settings.port_key, settings.universe)
        self._universe: _Universe = site.shared.setdefault(key, _Universe())
        self._description = f"{settings.channels} channels of {settings.bits} bits from slot {settings.address}"

    def _set_slots(self, drives: Sequence[int]) -> None:
        values = self._settings.slots([int(drive) for drive in drives])
        for slot, value in values.items():
            self._universe.slots[slot - 1] = value


class Enttec(_DmxFixture):
    """The driver of a luminaire behind an Enttec DMX USB Pro."""

    def __init__(self, name: str, settings: EnttecSettings, site: Site) -> None:
        super().__init__(settings, site)
        open_line = partial(open_serial, settings, SerialLine(baud=57600))  # which it ignores
        self._link = Link(name, settings, site, open_line, self._handshake, settings.timeout_s, replies_are_alike=True)

    async def connect(self) -> str:
        identity = await self._link.connect(resync=False)
        return f"{identity}; {self._description}"

    def _handshake(self, port: Port) -> str:
        """Check the widget's serial number. Asking for it may stop the output, which is why a frame follows."""
        port.wait_for_quiet()
        reply = port.ask(dmx.enttec_message(dmx.SERIAL_NUMBER), partial(dmx.enttec_reply, dmx.SERIAL_NUMBER))
        serial_number = dmx.enttec_serial_number(reply)
        self._link.check_serial_number(serial_number)
        return f"DMX USB Pro, serial number {serial_number}"

    def _send_frame(self, port: Port) -> None:
        """Send the frame twice, since it gets no reply. A query behind it shows that the widget is there."""
        frame = dmx.enttec_output(bytes(self._universe.slots))
        query = dmx.enttec_message(dmx.READ_SETTINGS, b"\0\0")
        port.ask(frame + frame + query, partial(dmx.enttec_reply, dmx.READ_SETTINGS))

    async def apply(self, drives: Sequence[int]) -> bool:
        self._set_slots(drives)
        await self._link.exchange("set levels", self._send_frame)
        return self._link.was_reopened()

    async def close(self) -> None:
        await self._link.close()


class ArtNet(_DmxFixture):
    """The driver of a luminaire behind an Art-Net node."""

    def __init__(self, name: str, settings: ArtNetSettings, site: Site) -> None:
        super().__init__(settings, site)
        self._where = f"{name} at {settings.endpoint}"
        self._node = settings.node
        self._tap = site.tap
        self._socket: socket.socket | None = None
        self._resend_task: asyncio.Task[None] | None = None

    async def connect(self) -> str:
        return f"Art-Net universe {self._settings.universe}; {self._description}"

    async def apply(self, drives: Sequence[int]) -> None:
        """Send the change several times, and then again every so often, since a datagram may be lost."""
        self._set_slots(drives)
        try:
            for _ in range(_COPIES_OF_A_CHANGE):
                await self._send_frame()
        except OSError as error:
            raise LostInstrumentError(f"{self._where}: {error}. Check the node, its address and the cable.") from None
        if self._resend_task is None:
            self._resend_task = asyncio.create_task(self._keep_resending())

    async def _send_frame(self) -> None:
        """Send the universe's slots once, and hold off the next packet for the length of a frame."""
        universe = self._universe
        async with universe.send_lock:
            if self._socket is None:
                self._socket = socket.socket(type=socket.SOCK_DGRAM)
                self._socket.setblocking(False)
            self._socket.connect(self._node)  # so that the system reports a node that it knows to be absent
            universe.sequence = universe.sequence % 255 + 1
            packet = dmx.art_dmx(self._settings.universe, universe.sequence, bytes(universe.slots))
            self._socket.send(packet)
            if self._tap:
                self._tap("sent", packet)
            await asyncio.sleep(FRAME_S)

    async def _keep_resending(self) -> None:
        while True:
            await asyncio.sleep(_RESEND_S)
            with suppress(OSError):  # the next change will tell
                await self._send_frame()

    async def close(self) -> None:
        """Stop resending, and close the socket."""
        if self._resend_task:
            self._resend_task.cancel()
            await asyncio.wait([self._resend_task])
        if self._socket:
            self._socket.close()
