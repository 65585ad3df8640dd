"""The JETI specbos 1201 and 1211. It changes only *CONF settings, which the meter forgets when switched off."""

from contextlib import suppress
from functools import partial
from typing import TypeVar

from labctl.instruments import Site
from labctl.spectrum import GRID_NM, Floats
from labctl.wire.profiles import SerialLine

from .codecs import BadReplyError, Overload, RefusedError, TooDark, jeti
from .links.lines import open_serial
from .links.link import Link
from .links.port import Decoder, Port
from .range_errors import translate_range_errors
from .settings import SpecbosSettings

T = TypeVar("T")
_FETCH_ATTEMPTS = 3
_OVERRUN_QUIET_S = 0.05


class Specbos:
    """The driver of a specbos 1201 or 1211."""

    def __init__(self, name: str, settings: SpecbosSettings, site: Site) -> None:
        self._settings = settings
        self._quantity = site.quantity
        open_line = partial(open_serial, settings, SerialLine(baud=settings.baud))
        self._link = Link(name, settings, site, open_line, self._handshake, settings.reply_timeout_s)
        self._may_be_measuring = False

    async def connect(self) -> str:
        return await self._link.connect()

    def _ask(self, port: Port, command: str, decode: Decoder[T], timeout_s: float | None = None) -> T:
        """Send a command and decode its reply. If the meter refuses it, ask why, and raise that."""
        try:
            return port.ask(f"*{command}\r".encode(), decode, timeout_s)
        except jeti.NakError:
            code = port.ask(b"*STAT:ERR?\r", jeti.number)
        if command == "INIT" and code == jeti.OVEREXPOSED:
            raise Overload
        if command == "INIT" and code == jeti.UNDEREXPOSED:
            raise TooDark
        raise BadReplyError(f"it refused *{command} with error {code}: {jeti.ERRORS.get(code, 'see its manual')}")

    def _set(self, port: Port, command: str) -> None:
        self._ask(port, command, partial(jeti.signals, jeti.ACK))

    def _handshake(self, port: Port) -> str:
        """Abort any measurement that is under way, identify the meter and set it up."""
        if self._may_be_measuring:
            port.send(jeti.ESC)
        identity = port.synchronise(b"*IDN?\r", jeti.IDENTITY)[1].decode("latin-1")
        self._may_be_measuring = False
        if not identity.startswith(jeti.SUPPORTED_MODELS):
            raise RefusedError(f"it is a {identity!r}, whose commands differ from the specbos 1201's and 1211's")
        serial_number = str(self._ask(port, "PARA:SPNUM?", jeti.number))
        self._link.check_serial_number(serial_number)
        self._configure(port)
        self._check_diffuser(port)
        return f"{identity}, serial number {serial_number}"

    def _configure(self, port: Port) -> None:
        if self._settings.exposure_ms:
            self._set(port, "CONF:EXPO 2")
            self._set(port, f"CONF:TINT {self._settings.exposure_ms}")
        else:
            self._set(port, "CONF:EXPO 1")
        self._set(port, f"CONF:AVER {self._settings.averages}")
        self._set(port, "CONF:FUNC 6")
        self._set(port, "CONF:WRAN 380 780 1")

    def _check_diffuser(self, port: Port) -> None:
        needs_diffuser = self._quantity == "irradiance"
        measuring_head = self._ask(port, "CONTR:MHEAD?", jeti.number)  # 1 with the diffuser, 0 without
        if measuring_head != int(needs_diffuser):
            state = "off" if needs_diffuser else "on"
            raise RefusedError(f"its diffuser is {state}, and rig.toml's [geometry] says {self._quantity}. Change one")

    async def measure(self) -> tuple[Floats, Floats]:
        return GRID_NM, await self._link.exchange("measure", self._read_spectrum)

    def _read_spectrum(self, port: Port) -> Floats:
        # The operator aims with the laser, and may fit the diffuser, at any time.
        self._set(port, "CONTR:LASER 0")
        self._check_diffuser(port)
        self._may_be_measuring = True
        with translate_range_errors(self._link.where, GRID_NM):
            self._ask(port, "INIT", partial(jeti.signals, jeti.ACK + jeti.BEL), self._settings.timeout_s)
        self._may_be_measuring = False
        return self._fetch_spectrum(port)

    def _fetch_spectrum(self, port: Port) -> Floats:
        """Fetch the last measurement, in several attempts, since the long reply can overrun the USB bridge."""
        for _ in range(_FETCH_ATTEMPTS - 1):
            with suppress(BadReplyError):
                return self._ask(port, "FETCH:SPRAD 7", jeti.spectrum)
            port.wait_for_quiet(_OVERRUN_QUIET_S)
        return self._ask(port, "FETCH:SPRAD 7", jeti.spectrum)

    async def close(self) -> None:
        await self._link.close()
