"""The UI's two listeners. Each is a thread that no one waits for, so that a silent daemon cannot freeze the screen."""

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


class DaemonLink:
    def __init__(self, study: Path, on_news: Callable[[], object]) -> None:
        self._study, self._on_news = study, on_news
        self._closed, self._poll_now = threading.Event(), threading.Event()
        self._run, self._seen = "", 0
        self.heard: tuple[Json, float] = {"state": "unknown"}, monotonic()
        """The daemon's status, and when it was so."""
        self.events: deque[Json] = deque()

    def start(self) -> None:
        threading.Thread(target=self._poll, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def poll_now(self) -> None:
        self._poll_now.set()

    def _poll(self) -> None:
        follower = threading.Thread()
        with Client(self._study) as client:
            while not self._closed.is_set():
                self._poll_now.clear()
                with suppress(LabError, OSError):
                    status = client.status()
                    self.heard = dict(status), monotonic()
                    if (run := status["run"]) and not follower.is_alive():
                        self._run, self._seen = run, self._seen if run == self._run else 0
                        if status["last_event"] > self._seen:
                            follower = threading.Thread(target=self._follow, daemon=True)
                            follower.start()
                    self._on_news()
                self._poll_now.wait(_POLL_S)

    def _follow(self) -> None:
        with Client(self._study) as client, suppress(LabError), closing(client.events(self._run, self._seen)) as events:
            for event in events:
                self._seen = event["number"]
                self.events.append(event)
                if self._closed.is_set():
                    return
                if event["type"] in ("prompt", "confirmed", "run_started", "run_resumed", "run_ended"):
                    self.poll_now()
                elif event["type"] in ("phase", "answer"):
                    self._on_news()
                latest = self.heard[0].get("last_event", 0)
                if event["type"] == "sweep_reading" and latest - self._seen > _MOST_READINGS_BEHIND:
                    self._seen = latest - _MOST_READINGS_BEHIND // 10  # only the newest is ever shown
                    return
