"""Instruments behind a bridge: a child process that wraps a vendor's library, and speaks JSON lines."""

import itertools
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labctl.errors import InstrumentError, NotCalibratedError
from labctl.instruments import CalibrationState, Site
from labctl.spectrum import GRID_NM, Floats, Reflectance, parse_unit

from .codecs import BadReplyError, Overload, TooDark
from .codecs import bridge as codec
from .links.child import ChildProcessLine
from .links.link import Link
from .links.port import Port
from .range_errors import translate_range_errors
from .settings import (
    BridgeLampSettings,
    BridgeMeterSettings,
    BridgeSettings,
    BridgeSpectrophotometerSettings,
    XriteSettings,
)

BRIDGES = Path(__file__).with_name("bridges")


def _locate_program(program: str, folder: Path) -> str:
    """Resolve "python" to this Python, and a file in the study folder to its full path."""
    if program == "python":
        return sys.executable
    # Windows looks for a program from our folder, and not from the child's.
    local = folder.resolve() / program
    return str(local) if local.is_file() else program


class _BridgedInstrument:
    """What all instruments behind a bridge share: the process, numbered requests and the handshake."""

    def __init__(self, name: str, settings: BridgeSettings, site: Site) -> None:
        program, *arguments = settings.command
        command = [_locate_program(program, site.folder), *arguments]
        self._endpoint = settings.endpoint
        self._options = settings.options
        self._request_ids = site.shared.setdefault((_BridgedInstrument, self._endpoint), itertools.count(1))
        self._wavelength_nm: Floats = GRID_NM
        self._connected_port: Port | None = None
        open_line = partial(ChildProcessLine, command, site.folder)
        self._link = Link(name, settings, site, open_line, self._handshake, settings.timeout_s, restarts=True)

    def _call(self, port: Port, operation: str, kind: type[codec.ReplyT], **fields: Any) -> codec.ReplyT:
        """Send one request to the bridge, and return its reply as a `kind`."""
        if port is not self._connected_port:  # another lamp opened the process that they share
            self._handshake(port)
        request_id = next(self._request_ids)
        request = codec.request(request_id, operation, fields | {"port": self._endpoint, "options": self._options})
        try:
            return port.ask(request, partial(codec.reply, request_id, kind))
        except (TooDark, Overload) as error:
            if kind is codec.SpectrumReply:
                raise
            raise BadReplyError(f"its bridge answered {operation} with {type(error).__name__}") from None

    def _handshake(self, port: Port) -> str:
        self._connected_port = port
        reply = self._call(port, "connect", codec.Identity)
        self._check_identity(reply.identity)
        if reply.wavelength_nm:
            self._wavelength_nm = np.array(reply.wavelength_nm)
        return reply.identity

    def _check_identity(self, identity: str) -> None:
        self._link.check_serial_number(identity)

    async def connect(self) -> str:
        return await self._link.connect(resync=False)

    async def close(self) -> None:
        await self._link.close()


class BridgeLamp(_BridgedInstrument):
    """A light source behind a bridge."""

    def __init__(self, name: str, settings: BridgeLampSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self.settle_s = settings.settle_s

    def _check_identity(self, identity: str) -> None:
        """Accept any identity. As with a cube, its serial_number only tells calibrations apart."""

    async def apply(self, drives: Sequence[int]) -> bool:
        levels = [int(drive) for drive in drives]
        await self._link.exchange("set levels", lambda port: self._call(port, "set", codec.Reply, levels=levels))
        return self._link.was_reopened()


class BridgeMeter(_BridgedInstrument):
    """A spectroradiometer behind a bridge."""

    def __init__(self, name: str, settings: BridgeMeterSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        _, self._scale_to_si = parse_unit(settings.unit)

    async def measure(self) -> tuple[Floats, Floats]:
        reply = await self._link.exchange("measure", self._read_spectrum)
        self._wavelength_nm = np.array(reply.wavelength_nm)
        return self._wavelength_nm, self._scale_to_si * np.array(reply.values)

    def _read_spectrum(self, port: Port) -> codec.SpectrumReply:
        with translate_range_errors(self._link.where, self._wavelength_nm):
            return self._call(port, "measure", codec.SpectrumReply)


class BridgeSpectrophotometer(_BridgedInstrument):
    """A spectrophotometer behind a bridge."""

    def __init__(self, name: str, settings: BridgeSpectrophotometerSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self._full_scale = settings.full_scale

    async def calibration(self) -> CalibrationState:
        reply = await self._link.exchange("ask its status", self._ask_calibration)
        return CalibrationState(reply.calibrated, {step: _prompt_for(step) for step in reply.steps})

    def _ask_calibration(self, port: Port) -> codec.CalibrationReply:
        return self._call(port, "calibration", codec.CalibrationReply)

    async def calibrate(self, step: str) -> None:
        await self._link.exchange("calibrate", partial(self._calibrate_step, step))

    def _calibrate_step(self, step: str, port: Port) -> None:
        try:
            self._call(port, "calibrate", codec.Reply, step=step)
        except BadReplyError as error:  # the wrong standard, most likely, which another try would not change
            raise InstrumentError(f"{self._link.where}: {error}. Check the standard, and start again.") from None

    async def measure(self) -> list[Reflectance]:
        reply = await self._link.exchange("measure", self._read_reflectances)
        return [self._as_reflectance(reading) for reading in reply.readings]

    def _read_reflectances(self, port: Port) -> codec.Reflectances:
        if not self._ask_calibration(port).calibrated:
            raise NotCalibratedError(f"{self._link.where}: it is not calibrated.")
        return self._call(port, "measure", codec.Reflectances)

    def _as_reflectance(self, reading: codec.ReflectanceReply) -> Reflectance:
        conditions = reading.model_dump(exclude={"wavelength_nm", "values"})
        return Reflectance(np.array(reading.wavelength_nm), np.array(reading.values) / self._full_scale, **conditions)


def _prompt_for(step: str) -> str:
    """Tell the operator which standard a calibration step needs, judging by the step's name."""
    name = step.casefold()
    if "white" in name:
        standard = "white tile"
    elif "black" in name or "zero" in name:
        standard = "black trap"
    else:
        standard = "standard"
    return f"Put the {standard} on the port, for the step {step!r}."


def xrite(name: str, settings: XriteSettings, site: Site) -> BridgeSpectrophotometer:
    """Make a driver for X-Rite's shared DLL interface, through the bridge that ships for it."""
    fields = settings.model_dump(exclude={"python"})
    fields["command"] = [settings.python, "-I", str(BRIDGES / "xrite.py")]
    return BridgeSpectrophotometer(name, BridgeSpectrophotometerSettings.model_validate(fields), site)
