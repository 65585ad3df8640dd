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

_STEPS = {"white": "Put the white tile on the port.", "black": "Put the black trap on the port."}


class ColorI5:
    def __init__(self, name: str, settings: ColorI5Settings, site: Site) -> None:
        self._settings, self._greeted = settings, object()
        line = partial(open_serial, settings, SerialLine(baud=38400))
        self._link = Link(name, settings, site, line, self._greet, settings.reply_timeout_s)

    async def connect(self) -> str:
        return await self._link.connect()

    def _greet(self, port: Port) -> str:
        if port is not self._greeted:  # it loses commands just after the port has opened
            port.wait_for_quiet(2 * QUIET_S)
            self._greeted = port
        version = port.hail(b"va\r", codec.VERSION)[1].decode("latin-1")
        self._link.check_serial_number(serial_number := port.ask(b"r\r", codec.text))
        port.ask(b"button all -notify=off\r", codec.text)
        if self._settings.disable_netprofiler:
            port.ask(b"netprofiler disable\r", codec.text)
        port.ask(f"config -mode={self._settings.specular.lower()} -wlen=10\r".encode(), partial(codec.status, "c"))
        return f"{version}, serial number {serial_number}"

    def _status(self, port: Port) -> codec.ColorI5Status:
        if (status := port.ask(b"status\r", partial(codec.status, "s"))).specular != self._settings.specular:
            raise BadReplyError(f"it has gone over to {status.specular}")  # the next try sets it up again
        return status

    async def calibration(self) -> CalibrationState:
        return CalibrationState((await self._link.exchange("ask its status", self._status)).is_calibrated, _STEPS)

    async def calibrate(self, step: str) -> None:
        def transaction(port: Port) -> codec.ColorI5Status:
            self._status(port)
            return port.ask(f"{step}cal\r".encode(), partial(codec.status, step[0]), self._settings.timeout_s)

        if not (await self._link.exchange("calibrate", transaction)).is_calibrated and step == "black":
            raise InstrumentError(
                f"{self._link.where}: the calibration failed. Clean the tile and trap, and try again."
            )

    async def measure(self) -> list[Reflectance]:
        def transaction(port: Port) -> Reflectance:
            if not self._status(port).is_calibrated:  # what it would then answer is unknown
                raise NotCalibratedError(f"{self._link.where}: it is not calibrated.")
            set_up = port.ask(b"config\r", codec.configuration)
            block = port.ask(b"fmeasure signature_version=4\r", codec.block, self._settings.timeout_s)
            if not block.has_right_crc:  # either the line's fault, or this unit's CRC is another
                again = port.ask(b"recall signature_version=4\r", codec.block)
                if (again.values != block.values).any():
                    raise BadReplyError("its reading came differently the second time")
                block = again
            aperture, warning = (
                f"{set_up['aperture']}, lens {set_up['zoom']}",
                "its CRC differs" * (not block.has_right_crc),
            )
            return Reflectance(
                codec.WAVELENGTH_NM, block.values, block.status.specular, aperture, set_up["uv"], warning=warning
            )

        return [await self._link.exchange("measure", transaction)]

    async def close(self) -> None:
        await self._link.close()
