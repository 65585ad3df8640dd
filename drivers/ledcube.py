"""A multi-channel LED cube, whose frames come from a wire profile."""

from collections.abc import Sequence
from functools import partial

from labctl.instruments import Site

from .codecs.profiled import acknowledgement
from .links.lines import open_serial
from .links.link import Link
from .links.port import Port
from .settings import LedCubeSettings


def _handshake(port: Port) -> str:
    """Wait for silence. A profile knows no query, so the first `apply` is what shows that the cube is there."""
    port.wait_for_quiet()
    return ""


class LedCube:
    """The driver of an LED cube on a serial line."""

    def __init__(self, name: str, settings: LedCubeSettings, site: Site) -> None:
        self._settings = settings
        profile = settings.profile
        assert profile.serial is not None
        open_line = partial(open_serial, settings, profile.serial)
        self._link = Link(name, settings, site, open_line, _handshake, profile.timeout_s, replies_are_alike=True)
        self.settle_s = profile.settle_s

    async def connect(self) -> str:
        await self._link.connect(resync=False)
        return f"{self._settings.channels} channels, drives 0-{self._settings.max_drive}"

    async def apply(self, drives: Sequence[int]) -> bool:
        frame = self._settings.profile.frame_for(drives, self._settings.address)
        await self._link.exchange("set levels", partial(self._send_frame, frame))
        return self._link.was_reopened()

    def _send_frame(self, frame: bytes, port: Port) -> None:
        profile = self._settings.profile
        port.send(frame)
        if profile.reply:
            port.receive(partial(acknowledgement, profile, frame, self._settings.address))

    async def close(self) -> None:
        await self._link.close()
