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
from .links.child import Child
from .links.link import Link
from .links.port import Port
from .settings import (
    BridgeLampSettings,
    BridgeMeterSettings,
    BridgeSettings,
    BridgeSpectrophotometerSettings,
    XriteSettings,
)
from .verdicts import verdicts

BRIDGES = Path(__file__).with_name("bridges")


class _Bridged:
    def __init__(self, name: str, settings: BridgeSettings, site: Site) -> None:
        program, *arguments = settings.command
        # Windows looks for a program from our folder, and not from the child's.
        local = site.folder.resolve() / program
        command = [sys.executable if program == "python" else str(local) if local.is_file() else program, *arguments]
        self._port, self._options = settings.endpoint, settings.options
        self._numbers = site.shared.setdefault((_Bridged, self._port), itertools.count(1))
        self._wavelength_nm: Floats = GRID_NM
        self._greeted: Port | None = None
        line = partial(Child, command, site.folder)
        self._link = Link(name, settings, site, line, self._greet, settings.timeout_s, restarts=True)

    def _call(self, port: Port, operation: str, kind: type[codec.ReplyT], **fields: Any) -> codec.ReplyT:
        if port is not self._greeted:  # another lamp opened the process that they share
            self._greet(port)
        number, fields = next(self._numbers), fields | {"port": self._port, "options": self._options}
        try:
            return port.ask(codec.request(number, operation, fields), partial(codec.reply, number, kind))
        except (TooDark, Overload) as verdict:
            if kind is codec.SpectrumReply:
                raise
            raise BadReplyError(f"its bridge answered {operation} with {type(verdict).__name__}") from None

    def _greet(self, port: Port) -> str:
        self._greeted = port
        reply = self._call(port, "connect", codec.Identity)
        self._check_identity(reply.identity)
        self._wavelength_nm = np.array(reply.wavelength_nm) if reply.wavelength_nm else self._wavelength_nm
        return reply.identity

    def _check_identity(self, identity: str) -> None:
        self._link.check_serial_number(identity)

    async def connect(self) -> str:
        return await self._link.connect(afresh=False)

    async def close(self) -> None:
        await self._link.close()


class BridgeLamp(_Bridged):
    def __init__(self, name: str, settings: BridgeLampSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self.settle_s = settings.settle_s

    def _check_identity(self, identity: str) -> None:
        """As with a cube, its serial_number only tells calibrations apart."""

    async def apply(self, drives: Sequence[int]) -> bool:
        levels = [*map(int, drives)]
        await self._link.exchange("set levels", lambda port: self._call(port, "set", codec.Reply, levels=levels))
        return self._link.was_reopened()


class BridgeMeter(_Bridged):
    def __init__(self, name: str, settings: BridgeMeterSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self._to_si = parse_unit(settings.unit)[1]

    async def measure(self) -> tuple[Floats, Floats]:
        def transaction(port: Port) -> codec.SpectrumReply:
            with verdicts(self._link.where, self._wavelength_nm):
                return self._call(port, "measure", codec.SpectrumReply)

        reply = await self._link.exchange("measure", transaction)
        self._wavelength_nm = np.array(reply.wavelength_nm)
        return self._wavelength_nm, self._to_si * np.array(reply.values)


class BridgeSpectrophotometer(_Bridged):
    def __init__(self, name: str, settings: BridgeSpectrophotometerSettings, site: Site) -> None:
        super().__init__(name, settings, site)
        self._full_scale = settings.full_scale

    async def calibration(self) -> CalibrationState:
        reply = await self._link.exchange(
            "ask its status", lambda port: self._call(port, "calibration", codec.CalibrationReply)
        )
        return CalibrationState(reply.calibrated, {step: _prompt_for(step) for step in reply.steps})

    async def calibrate(self, step: str) -> None:
        def transaction(port: Port) -> None:
            try:
                self._call(port, "calibrate", codec.Reply, step=step)
            except BadReplyError as error:  # the wrong standard, most likely, which another try would not change
                raise InstrumentError(f"{self._link.where}: {error}. Check the standard, and start again.") from None

        await self._link.exchange("calibrate", transaction)

    async def measure(self) -> list[Reflectance]:
        def transaction(port: Port) -> codec.Reflectances:
            if not self._call(port, "calibration", codec.CalibrationReply).calibrated:
                raise NotCalibratedError(f"{self._link.where}: it is not calibrated.")
            return self._call(port, "measure", codec.Reflectances)

        return [
            Reflectance(
                np.array(each.wavelength_nm),
                np.array(each.values) / self._full_scale,
                **each.model_dump(exclude={"wavelength_nm", "values"}),
            )
            for each in (await self._link.exchange("measure", transaction)).readings
        ]


def _prompt_for(step: str) -> str:
    name = step.casefold()
    standard = "white tile" if "white" in name else "black trap" if "black" in name or "zero" in name else "standard"
    return f"Put the {standard} on the port, for the step {step!r}."


def xrite(name: str, settings: XriteSettings, site: Site) -> BridgeSpectrophotometer:
    """X-Rite's shared DLL interface, through the bridge that ships for it."""
    fields = settings.model_dump(exclude={"python"}) | {"command": [settings.python, "-I", str(BRIDGES / "xrite.py")]}
    return BridgeSpectrophotometer(name, BridgeSpectrophotometerSettings.model_validate(fields), site)
