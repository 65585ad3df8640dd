"""Keeps a link to the broker that rig.toml names, on a thread and loop of its own.

No broker, name server or certificate can so hold up the daemon's loop. On Windows that loop could not serve
aiomqtt anyway, which needs a selector loop.
"""

import asyncio
import logging
import secrets
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from ...errors import InputError
from ...study.folder import RIG_FILE, read_rig
from ...study.rig import Rig
from ..lab import Lab
from .feed import Feed

T = TypeVar("T")
_LOOK_EVERY_S = 0.25
_FAREWELL_S = 5
_log = logging.getLogger(__name__)


class Bridge:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._labs_loop = lab, asyncio.get_running_loop()
        self._closing = threading.Event()
        self._rig: Rig | None = None
        self._seen: tuple[int, int] | None = None
        self._is_outdated = False
        self._name = "labctl" + secrets.token_hex(8)  # 23 letters and digits are all that a broker must take
        self._feed = Feed(lab, self._on_lab)
        self._thread = threading.Thread(target=self._serve, name="mqtt", daemon=True)
        self._thread.start()

    @property
    def is_sending(self) -> bool:
        return bool((broker := self._lab.broker) and broker["connected"] and self._feed.runs_waiting)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.to_thread(self._thread.join, _FAREWELL_S)

    async def _on_lab(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._labs_loop))

    def _look(self) -> None:
        """While rig.toml is unreadable, as in the midst of an edit, what it last said holds."""
        with suppress(OSError, InputError):
            stat = (file := self._lab.study / RIG_FILE).stat()
            if (stat.st_mtime_ns, stat.st_size) != self._seen and (content := file.read_bytes()):
                self._seen = stat.st_mtime_ns, stat.st_size
                self._is_outdated = True
                self._rig = read_rig(self._lab.study) if b"mqtt" in content else None
                self._is_outdated = False

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            while not self._closing.is_set():
                waiting = self._feed.runs_waiting  # a run that starts from here on may have seen a newer rig.toml
                self._look()
                if (rig := self._rig) and rig.mqtt:
                    try:
                        runner.run(self._linked(rig))
                    except Exception:
                        _log.exception("The MQTT link failed, and starts afresh")
                        self._closing.wait(_FAREWELL_S)
                else:
                    self._lab.broker = None
                    self._feed.drop(waiting - self._lab.busy)  # a broker may yet be named during this run
                    self._closing.wait(_LOOK_EVERY_S)

    async def _linked(self, rig: Rig) -> None:
        from .link import BrokerLink  # and with it aiomqtt, which most daemons never need

        link = BrokerLink(rig, self._lab, self._on_lab, self._feed, self._name)
        async with asyncio.TaskGroup() as tasks:
            keeping = tasks.create_task(link.keep())
            while _part_of(self._rig) == _part_of(rig) and not self._closing.is_set():
                await asyncio.sleep(_LOOK_EVERY_S)
                self._look()
                link.is_outdated = self._is_outdated
            await link.take_leave()
            keeping.cancel()


def _part_of(rig: Rig | None) -> object:
    return rig and (rig.mqtt, rig.name, rig.simulated)
