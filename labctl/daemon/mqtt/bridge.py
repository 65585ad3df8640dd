"""The link to the broker that rig.toml names, kept on a thread and loop of its own.

That way no broker, name server or certificate can hold up the daemon's loop. On Windows that loop could not serve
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
_CLOSE_WITHIN_S = 5
_RESTART_AFTER_S = 5
_log = logging.getLogger(__name__)


class Bridge:
    """A thread that watches rig.toml, and opens, replaces or closes the broker's link as the file changes."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._lab_loop = asyncio.get_running_loop()
        self._closing = threading.Event()
        self._rig: Rig | None = None
        self._rig_file_state: tuple[int, int] | None = None
        self._is_outdated = False
        """Whether rig.toml has changed since `_rig` was read, and cannot be read now."""
        self._client_id = "labctl" + secrets.token_hex(8)  # 23 letters and digits are all that a broker must take
        self._feed = Feed(lab, self._on_lab_loop)
        self._thread = threading.Thread(target=self._serve, name="mqtt", daemon=True)
        self._thread.start()

    @property
    def is_sending(self) -> bool:
        """Whether a connected broker has yet to get some run's events."""
        broker = self._lab.broker  # read once, as the bridge's thread may replace it
        return broker is not None and broker["connected"] and self._feed.runs_waiting > 0

    async def close(self) -> None:
        self._closing.set()
        await asyncio.to_thread(self._thread.join, _CLOSE_WITHIN_S)

    async def _on_lab_loop(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._lab_loop))

    def _reread_rig(self) -> None:
        """Read rig.toml if it has changed. While it is unreadable, as during an edit, what it last said holds."""
        file = self._lab.study / RIG_FILE
        with suppress(OSError, InputError):
            stat = file.stat()
            file_state = (stat.st_mtime_ns, stat.st_size)
            if file_state == self._rig_file_state:
                return
            content = file.read_bytes()
            if not content:
                return
            self._rig_file_state = file_state
            self._is_outdated = True  # and so it stays, if the next line raises
            self._rig = read_rig(self._lab.study) if b"mqtt" in content else None
            self._is_outdated = False

    def _serve(self) -> None:
        """Keep a link for as long as rig.toml names a broker, until the bridge is closed."""
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            while not self._closing.is_set():
                runs_waiting = self._feed.runs_waiting  # a run that starts from here on may have seen a newer rig.toml
                self._reread_rig()
                if self._rig and self._rig.mqtt:
                    try:
                        runner.run(self._keep_link(self._rig))
                    except Exception:
                        _log.exception("The MQTT link failed, and starts afresh")
                        self._closing.wait(_RESTART_AFTER_S)
                else:
                    self._lab.broker = None
                    if self._lab.busy:
                        runs_waiting -= 1  # keep the latest run, as a broker may yet be named during it
                    self._feed.drop(runs_waiting)
                    self._closing.wait(_LOOK_EVERY_S)

    async def _keep_link(self, rig: Rig) -> None:
        """Keep the link to this rig's broker, until its settings change or the bridge is closed."""
        from .link import BrokerLink  # and with it aiomqtt, which most daemons never need

        link = BrokerLink(rig, self._lab, self._on_lab_loop, self._feed, self._client_id)
        async with asyncio.TaskGroup() as tasks:
            connection = tasks.create_task(link.stay_connected())
            while _link_settings(self._rig) == _link_settings(rig) and not self._closing.is_set():
                await asyncio.sleep(_LOOK_EVERY_S)
                self._reread_rig()
                link.is_outdated = self._is_outdated
            await link.sign_off()
            connection.cancel()


def _link_settings(rig: Rig | None) -> object:
    """Pick out the settings whose change calls for a new link."""
    if rig is None:
        return None
    return rig.mqtt, rig.name, rig.simulated
