"""The SRC-200S spectroradiometer, or any other whose commands come from a wire profile."""

from contextlib import suppress
from functools import partial

from labctl.instruments import Site
from labctl.spectrum import Floats

from .codecs import Overload, TooDark
from .codecs.profiled import MeterCodec
from .links.lines import open_serial
from .links.link import Link
from .links.port import QUIET_S, Port
from .range_errors import translate_range_errors
from .settings import Src200sSettings


class Src200s:
    """The driver of a meter that a wire profile describes."""

    def __init__(self, name: str, settings: Src200sSettings, site: Site) -> None:
        self._profile = settings.profile
        self._codec = MeterCodec(settings.profile)
        assert self._profile.serial is not None
        open_line = partial(open_serial, settings, self._profile.serial)
        self._link = Link(name, settings, site, open_line, self._handshake, self._profile.timeout_s)
        self._may_owe_a_reply = True  # to the program that had it before

    async def connect(self) -> str:
        return await self._link.connect()

    def _handshake(self, port: Port) -> str:
        identity = self._identify(port)
        for command, reply in self._profile.set_up.items():
            port.send(self._codec.command(command))
            if reply:
                port.receive(partial(self._codec.accepted, reply))
        return identity

    def _identify(self, port: Port) -> str:
        """Get past any late reply, and return the meter's identity, as far as its profile can ask for one."""
        profile = self._profile
        if not profile.identify:  # so only silence shows that nothing late is on its way
            port.wait_for_quiet(profile.timeout_s if self._may_owe_a_reply else QUIET_S)
            self._may_owe_a_reply = False
            return "not asked, since its profile has no identify"
        reply = port.synchronise(self._codec.command(profile.identify), self._codec.identity)[0]
        if profile.values != "text":
            port.wait_for_quiet()  # for the rest of it, whose length is not known
            return reply.hex(" ")
        identity = reply.decode("latin-1").strip()
        self._link.check_serial_number(identity)
        return identity

    async def measure(self) -> tuple[Floats, Floats]:
        return self._codec.wavelength_nm, await self._link.exchange("measure", self._read_spectrum)

    def _read_spectrum(self, port: Port) -> Floats:
        """Discard the scans that the profile calls stale, and return the next."""
        command = self._codec.command(self._profile.measure)
        self._may_owe_a_reply = True
        for _ in range(self._profile.stale_scans):
            with suppress(TooDark, Overload):
                port.ask(command, self._codec.spectrum)
        with translate_range_errors(self._link.where, self._codec.wavelength_nm):
            values = port.ask(command, self._codec.spectrum)
        self._may_owe_a_reply = False
        return values

    async def close(self) -> None:
        await self._link.close()
