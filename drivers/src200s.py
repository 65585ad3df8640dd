"""The SRC-200S spectroradiometer, whose commands come from a wire profile."""

from labctl.spectrum import Floats

from .codecs import BadReplyError, meter_spectrum
from .serial_link import Port, SerialLink
from .settings import Src200sSettings


class Src200s:
    def __init__(self, name: str, settings: Src200sSettings) -> None:
        self._settings, self._profile = settings, settings.profile
        self._terminator = self._profile.terminator.encode()
        self._link = SerialLink(name, settings.port, self._profile, self._identify)

    async def connect(self) -> str:
        return await self._link.exchange("identify", self._identify)

    async def measure(self) -> tuple[Floats, Floats]:
        def transaction(port: Port) -> tuple[Floats, Floats]:
            port.send(self._profile.measure.encode() + self._terminator)
            return meter_spectrum(self._profile, port.read_line(self._terminator))

        return await self._link.exchange("measure", transaction)

    async def close(self) -> None:
        await self._link.close()

    def _identify(self, port: Port) -> str:
        """Replies come in order, so every late one is past once the identity has come."""
        port.send(self._profile.identify.encode() + self._terminator)
        line = b""
        while not line.startswith(self._profile.identity_prefix.encode()):
            line = port.read_line(self._terminator).strip()
        identity = line.decode("latin-1")
        if self._settings.serial_number not in identity:
            raise BadReplyError(f"{identity!r} lacks rig.toml's serial_number {self._settings.serial_number!r}")
        return identity
