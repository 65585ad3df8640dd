"""The UI's two listeners. Each is a thread that no one waits for, so that a silent daemon cannot freeze the screen.

One polls the daemon's status. Whenever that tells of events not yet seen, it starts the other, which follows them.
"""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from time import monotonic

from ..client import Client
from ..errors import LabError
from ..messages.replies import Json

_POLL_S = 0.25
_MOST_READINGS_BEHIND = 200
_READINGS_KEPT_ON_SKIP = 20
_EVENTS_THAT_CHANGE_STATUS = ("prompt", "confirmed", "run_started", "run_resumed", "run_ended")
_URGENT_EVENTS = ("phase", "answer")


class DaemonLink:
    """The daemon's status and its latest run's events, as last heard. `on_news` is called from a thread."""

    def __init__(self, study: Path, on_news: Callable[[], object]) -> None:
        self._study = study
        self._on_news = on_news
        self._closed = threading.Event()
        self._poll_now = threading.Event()
        self._follower = threading.Thread()
        self._run = ""
        self._last_seen = 0
        self.heard: tuple[Json, float] = ({"state": "unknown"}, monotonic())
        """The daemon's status, and when it was so."""
        self.events: deque[Json] = deque()

    def start(self) -> None:
        threading.Thread(target=self._poll, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def poll_now(self) -> None:
        self._poll_now.set()

    def _poll(self) -> None:
        """Fetch the status again and again, until the link is closed."""
        with Client(self._study) as client:
            while not self._closed.is_set():
                self._poll_now.clear()
                with suppress(LabError, OSError):
                    status = client.status()
                    self.heard = (dict(status), monotonic())
                    if status["run"] and not self._follower.is_alive():
                        self._start_following(status["run"], status["last_event"])
                    self._on_news()
                self._poll_now.wait(_POLL_S)

    def _start_following(self, run: str, last_event: int) -> None:
        if run != self._run:
            self._run = run
            self._last_seen = 0
        if last_event > self._last_seen:
            self._follower = threading.Thread(target=self._follow, daemon=True)
            self._follower.start()

    def _follow(self) -> None:
        """Queue the run's events until it ends. If a sweep is far ahead, skip on, and let the poller start anew."""
        with (
            Client(self._study) as client,
            suppress(LabError),
            closing(client.events(self._run, self._last_seen)) as events,
        ):
            for event in events:
                self._last_seen = event["number"]
                self.events.append(event)
                if self._closed.is_set():
                    return
                if event["type"] in _EVENTS_THAT_CHANGE_STATUS:
                    self.poll_now()
                elif event["type"] in _URGENT_EVENTS:
                    self._on_news()
                status, _ = self.heard
                last_event = status.get("last_event", 0)
                if event["type"] == "sweep_reading" and last_event - self._last_seen > _MOST_READINGS_BEHIND:
                    self._last_seen = last_event - _READINGS_KEPT_ON_SKIP  # only the newest is ever shown
                    return
