"""A driver as the daemon holds it: with its port claimed, its health kept and, if asked for, a transcript."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import datetime
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .. import plugins
from ..errors import InstrumentError, LostInstrumentError, PortTakenError
from ..instruments import SIMULATED_MARK, SIMULATED_PORT, InstrumentSettings, Site
from ..records.transcript import Transcript
from ..study.daemon_address import user_file
from ..study.rig import driver_group, title_of


class ManagedDriver:
    """A stand-in for a driver, which passes every call on and notes how it went."""

    def __init__(self, name: str, settings: InstrumentSettings, site: Site, record: Path | None = None) -> None:
        """Build the driver. `record` is a file for its transcript, in place of the folder that the settings name."""
        self.health: dict[str, Any] | None = None
        """`ok` and `text`, as it last answered or failed."""
        self._title = title_of(name)
        self._is_simulated = settings.simulated
        self._identity = ""
        if record is None and settings.transcript:
            now = datetime.now().astimezone()
            record = site.folder / settings.transcript / f"{name}-{now:%Y%m%d-%H%M%S-%f}.jsonl"
        self._transcript = Transcript(record, name, settings, site.quantity) if record else None
        tap = self._transcript.tap if self._transcript else None
        driver_type = plugins.find(driver_group(name), settings.driver).load()
        self._driver = driver_type(self._title, settings, replace(site, tap=tap))

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._driver, name)
        if iscoroutinefunction(member):
            member = self._with_monitoring(name, member)
            setattr(self, name, member)  # so that each method is wrapped only once
        return member

    def _with_monitoring(self, name: str, method: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        """Wrap one of the driver's methods, so that each call updates the health and goes into the transcript."""

        async def call(*arguments: Any) -> Any:
            try:
                result = await method(*arguments)
                if name == "connect":
                    self._refuse_unmarked_simulator(result)
                    self._identity = result
            except BaseException as error:
                # Not their subclasses: a meter that finds the light too dim, say, is in good health.
                if type(error) in (InstrumentError, LostInstrumentError):
                    self.health = {"ok": False, "text": str(error)}
                if self._transcript:
                    self._transcript.called(name, arguments, error=error)
                raise
            self.health = {"ok": True, "text": self._identity}
            if self._transcript:
                self._transcript.called(name, arguments, result)
            return result

        return call

    def _refuse_unmarked_simulator(self, identity: str) -> None:
        if SIMULATED_MARK in identity and not self._is_simulated:
            raise InstrumentError(
                f"{self._title}: it is a simulator, and its data must be marked so. "
                f"In rig.toml, put {SIMULATED_PORT}@ before each port."
            )

    async def close(self) -> None:
        """Close the driver, and its transcript whatever happens."""
        try:
            await self._driver.close()
        finally:
            if self._transcript:
                self._transcript.close()


def claim_port(name: str, settings: InstrumentSettings, exits: AsyncExitStack) -> None:
    """Lock an instrument's port until `exits` closes. pyserial's `exclusive` does not cover URLs such as socket://."""
    lock = FileLock(user_file("lock", settings.port_key), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise PortTakenError(name, settings.endpoint) from None
    exits.callback(lock.release)
