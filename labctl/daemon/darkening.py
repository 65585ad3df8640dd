"""Making real lamps dark whatever state their study is in, and remembering that they may be lit."""

import asyncio
import json
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import httpcore

from ..errors import InstrumentError, LabError, PortTakenError
from ..instruments import CabinetName, Site
from ..job.lamps import dark_drives, on_each
from ..records.ledger import count_time_left_lit
from ..study.daemon_address import Address, user_file
from ..study.paths import lit_mark
from ..study.rig import Rig
from .managed_driver import ManagedDriver, claim_port

MAY_BE_ON = "THAT LAMP MAY STILL BE ON. Cut its power, or mend the link and run `labctl off`."
_OWNER_LEAVES_WITHIN_S = 5
_OWNER_ANSWERS_WITHIN_S = 30
_CONNECT_WITHIN_S = 5
_TRY_PORT_EVERY_S = 0.1


class LitPeriod(NamedTuple):
    since_unix_s: float
    until_unix_s: float


class LitMark:
    """The two files that say since when a rig's real lamps may be lit.

    One file is in the study, for `status`. The other is in the user's state folder, and goes when anyone darkens
    those lamps. So a copy of the study, made while they were lit, does not take them to have shone ever since.
    """

    def __init__(self, study: Path, rig: Rig) -> None:
        self._study = study
        self._ports = " ".join(rig.cabinets[name].port_key for name in rig.cabinets.names)

    def set(self) -> None:
        """Note that the lamps may be lit from now on."""
        now = repr(time.time())
        lit_mark(self._study).write_text(now, encoding="ascii")
        user_file("lit", self._ports).write_text(now, encoding="ascii")

    def period(self) -> LitPeriod | None:
        """Say for how long this study has left the lamps lit, with no dose counted. None if it has not."""
        try:
            since_in_study = lit_mark(self._study).read_text(encoding="ascii")
            since, _, until = user_file("lit", self._ports).read_text(encoding="ascii").partition(" ")
            if since != since_in_study:
                return None
            return LitPeriod(float(since), float(until) if until else time.time())
        except (OSError, ValueError):
            return None

    def clear(self) -> None:
        """Note that the lamps are dark, as far as the disk allows."""
        with suppress(OSError):
            user_mark = user_file("lit", self._ports)
            if self._study.exists():
                user_mark.unlink(missing_ok=True)
            else:  # it was moved, so the last dose can be counted only when it is next opened
                since = user_mark.read_text(encoding="ascii").partition(" ")[0]
                user_mark.write_text(f"{since} {time.time()!r}", encoding="ascii")
        with suppress(OSError):
            lit_mark(self._study).unlink(missing_ok=True)


async def count_left_lit(study: Path, period: LitPeriod | None) -> None:
    """Add what a crash left shining to the dose, if the ledger can be written."""
    if period:
        with suppress(LabError, OSError):
            await asyncio.to_thread(count_time_left_lit, study, *period)


async def darken_lamps(rig: Rig, study: Path, *, ends_others: bool) -> None:
    """Darken lamps that we do not hold. No file needs to be written.

    With `ends_others`, a daemon that holds one is told to end its job. The study may be a copy of that daemon's.
    """
    site = Site(study, rig.geometry.meter_reads)

    async def darken(name: CabinetName, exits: AsyncExitStack) -> None:
        """Take one lamp's port and darken it, or have the port's owner do so."""
        settings = rig.cabinets[name].model_copy(update={"transcript": ""})
        deadline_s = time.monotonic() + _OWNER_LEAVES_WITHIN_S
        while not _try_to_claim(rig, name, exits):
            if not ends_others:
                raise PortTakenError(name, settings.endpoint)
            if await asyncio.to_thread(_ask_owner_to_darken, settings.port_key):
                return
            if time.monotonic() > deadline_s:
                raise InstrumentError(f"{name} lamp: a labctl process holds its port, and does not answer. End it.")
            await asyncio.sleep(_TRY_PORT_EVERY_S)
        driver = ManagedDriver(name, settings, site)
        exits.push_async_callback(driver.close)
        await driver.connect()
        await driver.apply(dark_drives(rig)[name])

    try:
        async with AsyncExitStack() as exits:
            await on_each({name: darken(name, exits) for name in rig.cabinets.names})
    except Exception as error:
        raise InstrumentError(f"{error}\n{MAY_BE_ON}") from error
    LitMark(study, rig).clear()


def _try_to_claim(rig: Rig, name: CabinetName, exits: AsyncExitStack) -> bool:
    """Lock a lamp's port. Return False only if another process holds it."""
    try:
        claim_port(name, rig.cabinets[name], exits)
    except PortTakenError:
        return False
    except OSError:  # the lock cannot be written, and going dark matters more
        pass
    return True


def _ask_owner_to_darken(port: str) -> bool:
    """Ask the daemon that holds a port to go dark. False if none answers."""
    address = Address.of_port(port)
    if address is None:
        return False
    headers = [("Authorization", f"Bearer {address.token}")]
    limits = {"timeout": {"connect": _CONNECT_WITHIN_S, "read": _OWNER_ANSWERS_WITHIN_S}}
    try:
        reply = httpcore.request("POST", f"{address.url}/off", headers=headers, extensions=limits)
    except (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError):
        return False
    if reply.status == 500:
        message = json.loads(reply.content)["error"]
        raise InstrumentError(message.removesuffix(f"\n{MAY_BE_ON}"))
    return reply.status == 200
