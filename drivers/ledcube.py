"""A multi-channel LED cube, whose frames come from a wire profile."""

from collections.abc import Sequence

from .codecs import BadReplyError, cube_frame
from .serial_link import Port, SerialLink
from .settings import LedCubeSettings


class LedCube:
    def __init__(self, name: str, settings: LedCubeSettings) -> None:
        self._settings = settings
        self._link = SerialLink(name, settings.port, settings.profile, Port.wait_for_quiet)
        self.settle_s = settings.profile.settle_s

    async def connect(self) -> str:
        """A profile knows no query, so the first `apply` is what shows that the cube is there."""
        await self._link.exchange("connect", lambda port: None)
        return f"{self._settings.channels} channels, drives 0-{self._settings.max_drive}"

    async def apply(self, drives: Sequence[int]) -> None:
        profile = self._settings.profile
        frame, expected = cube_frame(profile, drives), bytes.fromhex(profile.reply)

        def transaction(port: Port) -> None:
            port.send(frame)
            if (reply := port.read(len(expected))) != expected:
                raise BadReplyError(f"it replied {reply.hex(' ')} in place of {profile.reply}")

        await self._link.exchange("set levels", transaction)

    async def close(self) -> None:
        await self._link.close()
