"""The Photo Research PR-655 and PR-670, with their standard lens."""

from functools import partial

from labctl.instruments import Site
from labctl.spectrum import Floats
from labctl.wire.profiles import SerialLine

from .codecs import BadReplyError, RefusedError
from .codecs import photo_research as codec
from .links.lines import open_serial
from .links.link import Link
from .links.port import Port
from .range_errors import translate_range_errors
from .settings import PhotoResearchSettings

_GAPS_TO_LEAVE_REMOTE_MODE = 10
"""Half a second, at the usual gap between characters."""


class PhotoResearch:
    """The driver of a PR-655 or PR-670 in remote mode."""

    def __init__(self, name: str, settings: PhotoResearchSettings, site: Site) -> None:
        self._settings = settings
        self._gap_s = settings.character_gap_s
        self._model = ""
        open_line = partial(open_serial, settings, SerialLine(baud=9600))
        self._link = Link(name, settings, site, open_line, self._handshake, settings.reply_timeout_s)

    async def connect(self) -> str:
        return await self._link.connect()

    def _ask(self, port: Port, command: str, field_count: int) -> list[str]:
        port.send(f"{command}\r".encode(), self._gap_s)
        reply = port.receive(codec.fields)
        if len(reply) != field_count:
            raise BadReplyError(f"it answered {command} with {reply}")
        return reply

    def _leave_remote_mode(self, port: Port) -> None:
        port.send(b"Q")

    def _handshake(self, port: Port) -> str:
        """Enter remote mode, identify the meter and set it up."""
        self._leave_remote_mode(port)  # since it greets only on entering that
        port.wait_for_quiet(_GAPS_TO_LEAVE_REMOTE_MODE * self._gap_s)
        port.synchronise(b"PHOTO", codec.REMOTE_MODE, self._gap_s)
        (model,) = self._ask(port, "D111", field_count=1)
        (serial_number,) = self._ask(port, "D110", field_count=1)
        self._model = model
        if model not in codec.STEPS_NM:
            raise RefusedError(f"it is a {model!r}, and this driver knows the {' and '.join(codec.STEPS_NM)}")
        self._link.check_serial_number(serial_number)
        for command in self._set_up_commands():
            self._ask(port, command, field_count=0)
        return f"{model}, serial number {serial_number}"

    def _set_up_commands(self) -> list[str]:
        settings = self._settings
        commands = ["SU1", f"SE{settings.exposure_ms}", f"SN{settings.averages}"]  # SU1 is metric
        if settings.sync_hz:
            return [*commands, f"SK{settings.sync_hz}", "SS3"]
        return [*commands, "SS0"]

    async def measure(self) -> tuple[Floats, Floats]:
        return await self._link.exchange("measure", self._read_spectrum)

    def _read_spectrum(self, port: Port) -> tuple[Floats, Floats]:
        wavelength_nm = codec.wavelengths_nm(self._model)
        port.send(b"M5\r", self._gap_s)
        with translate_range_errors(self._link.where, wavelength_nm):
            values = port.receive(partial(codec.spectrum, wavelength_nm), self._settings.timeout_s)
        return wavelength_nm, values

    async def close(self) -> None:
        await self._link.close(self._leave_remote_mode)
