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
    def __init__(self, name: str, settings: InstrumentSettings, site: Site, record: Path | None = None) -> None:
        self._title, self._is_simulated = title_of(name), settings.simulated
        if record is None and settings.transcript:
            record = site.folder / settings.transcript / f"{name}-{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}.jsonl"
        self._transcript = Transcript(record, name, settings, site.quantity) if record else None
        tap = self._transcript.tap if self._transcript else None
        self._driver = plugins.find(driver_group(name), settings.driver).load()(
            self._title, settings, replace(site, tap=tap)
        )
        self.health: dict[str, Any] | None = None
        """`ok` and `text`, as it last answered or failed."""
        self._identity = ""

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._driver, name)
        if iscoroutinefunction(member):
            setattr(self, name, member := self._watching(name, member))
        return member

    def _watching(self, name: str, method: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        async def call(*arguments: Any) -> Any:
            try:
                result = await method(*arguments)
                if name == "connect":
                    self._identity = self._vetted(result)
            except BaseException as error:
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

    def _vetted(self, identity: str) -> str:
        if SIMULATED_MARK in identity and not self._is_simulated:
            raise InstrumentError(
                f"{self._title}: it is a simulator, and its data must be marked so. "
                f"In rig.toml, put {SIMULATED_PORT}@ before each port."
            )
        return identity

    async def close(self) -> None:
        try:
            await self._driver.close()
        finally:
            if self._transcript:
                self._transcript.close()


def claim(name: str, settings: InstrumentSettings, exits: AsyncExitStack) -> None:
    """pyserial's `exclusive` does not cover URLs such as socket://."""
    lock = FileLock(user_file("lock", settings.place), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise PortTakenError(name, settings.endpoint) from None
    exits.callback(lock.release)
