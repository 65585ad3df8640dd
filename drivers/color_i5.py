"""The X-Rite Color i5 over RS-232. Whether a Ci7600 speaks this dialect is unknown."""

from functools import partial

from labctl.errors import InstrumentError, NotCalibratedError
from labctl.instruments import CalibrationState, Site
from labctl.spectrum import Reflectance
from labctl.wire.profiles import SerialLine

from .codecs import BadReplyError
from .codecs import color_i5 as codec
from .links.lines import open_serial
from .links.link import Link
from .links.port import QUIET_S, Port
from .settings import ColorI5Settings

_CALIBRATION_STEPS = {"white": "Put the white tile on the port.", "black": "Put the black trap on the port."}


class ColorI5:
    """The driver of a Color i5 spectrophotometer."""

    def __init__(self, name: str, settings: ColorI5Settings, site: Site) -> None:
        self._settings = settings
        self._ready_port: Port | None = None
        open_line = partial(open_serial, settings, SerialLine(baud=38400))
        self._link = Link(name, settings, site, open_line, self._handshake, settings.reply_timeout_s)

    async def connect(self) -> str:
        return await self._link.connect()

    def _handshake(self, port: Port) -> str:
        """Identify the instrument, silence its buttons, and set its specular mode."""
        if port is not self._ready_port:  # it loses commands just after the port has opened
            port.wait_for_quiet(2 * QUIET_S)
            self._ready_port = port
        version = port.synchronise(b"va\r", codec.VERSION)[1].decode("latin-1")
        serial_number = port.ask(b"r\r", codec.text)
        self._link.check_serial_number(serial_number)
        port.ask(b"button all -notify=off\r", codec.text)
        if self._settings.disable_netprofiler:
            port.ask(b"netprofiler disable\r", codec.text)
        port.ask(f"config -mode={self._settings.specular.lower()} -wlen=10\r".encode(), partial(codec.status, "c"))
        return f"{version}, serial number {serial_number}"

    def _check_status(self, port: Port) -> codec.ColorI5Status:
        """Ask for its status, and check that it is still in our specular mode."""
        status = port.ask(b"status\r", partial(codec.status, "s"))
        if status.specular != self._settings.specular:
            raise BadReplyError(f"it has gone over to {status.specular}")  # the next try sets it up again
        return status

    async def calibration(self) -> CalibrationState:
        status = await self._link.exchange("ask its status", self._check_status)
        return CalibrationState(status.is_calibrated, _CALIBRATION_STEPS)

    async def calibrate(self, step: str) -> None:
        """Carry out one step. After the black one, which is the last, it must count as calibrated."""
        status = await self._link.exchange("calibrate", partial(self._calibrate_step, step))
        if step == "black" and not status.is_calibrated:
            raise InstrumentError(
                f"{self._link.where}: the calibration failed. Clean the tile and trap, and try again."
            )

    def _calibrate_step(self, step: str, port: Port) -> codec.ColorI5Status:
        self._check_status(port)
        return port.ask(f"{step}cal\r".encode(), partial(codec.status, step[0]), self._settings.timeout_s)

    async def measure(self) -> list[Reflectance]:
        return [await self._link.exchange("measure", self._read_reflectance)]

    def _read_reflectance(self, port: Port) -> Reflectance:
        """Measure once. If the CRC is wrong, fetch the reading again, and accept it only if it is the same."""
        if not self._check_status(port).is_calibrated:  # what it would then answer is unknown
            raise NotCalibratedError(f"{self._link.where}: it is not calibrated.")
        configuration = port.ask(b"config\r", codec.configuration)
        block = port.ask(b"fmeasure signature_version=4\r", codec.block, self._settings.timeout_s)
        if not block.has_right_crc:  # either the line's fault, or this unit's CRC is another
            recalled = port.ask(b"recall signature_version=4\r", codec.block)
            if (recalled.values != block.values).any():
                raise BadReplyError("its reading came differently the second time")
            block = recalled
        aperture = f"{configuration['aperture']}, lens {configuration['zoom']}"
        warning = "" if block.has_right_crc else "its CRC differs"
        return Reflectance(
            codec.WAVELENGTH_NM, block.values, block.status.specular, aperture, configuration["uv"], warning=warning
        )

    async def close(self) -> None:
        await self._link.close()
