"""HTTP to a study's daemon, and starting one."""

import json
import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import httpcore

from ..errors import BusyError, InputError, LabError
from ..messages.replies import Json, Status, status_without_daemon
from ..processes import spawn_detached
from ..study.daemon_address import Address
from ..study.paths import PRIVATE_FOLDER, lit_mark
from ..version import __version__

_START_WITHIN_S = 60
_STATUS_WITHIN_S = 20
_CONNECT_WITHIN_S = 5
_LOOK_FOR_DAEMON_EVERY_S = 0.02
_KEEP_ALIVE_S = 2  # the daemon waits 5 s
_ERROR_BY_STATUS = {400: InputError, 413: InputError, 409: BusyError, 500: LabError}


class DaemonLostError(LabError):
    """The daemon is gone."""


class Connection:
    """A pool of HTTP connections to whichever daemon serves a study now."""

    def __init__(self, study: Path) -> None:
        self._study = study
        self._log_file = study / PRIVATE_FOLDER / "daemon.log"
        # httpx's engine alone, which starts sooner, and shows the token to no proxy from the environment.
        self._http = httpcore.ConnectionPool(max_connections=None, keepalive_expiry=_KEEP_ALIVE_S)

    def close(self) -> None:
        self._http.close()

    def status(self) -> Status:
        """Ask for the daemon's status. If none answers, its state is "stopped"."""
        try:
            with self._exchange("GET", "/status", timeout_s=_STATUS_WITHIN_S) as response:
                status: Status = json.loads(response.read())
                return status
        except DaemonLostError:
            return status_without_daemon(lit_mark(self._study).exists())

    def send(self, command: str, **arguments: Any) -> Any:
        """Send a command and return its reply. A refusal is raised as a LabError."""
        try:
            # A shell can pass bytes that are not text.
            body = json.dumps(arguments, ensure_ascii=False, default=_as_builtin).encode(errors="replace")
        except TypeError as error:
            raise InputError(
                f"{error} cannot be sent to the daemon. Give numbers, text, lists and dictionaries."
            ) from None
        with self._exchange("POST", f"/{command}", body) as response:
            return json.loads(response.read())

    def events(self, run: str, after: int) -> Generator[Json | None, None, None]:
        """Yield a run's events, and None after each chunk that arrives, which may be only a heartbeat."""
        query = urlencode({"run": run, "after": after})
        with self._exchange("GET", f"/events?{query}") as response:
            unfinished = bytearray()
            for chunk in response.iter_stream():
                unfinished += chunk
                if b"\n" in chunk:  # so that a line of megabytes is not searched again at every chunk
                    *lines, unfinished = unfinished.split(b"\n")
                    for line in lines:
                        if line.startswith(b"data:"):
                            yield json.loads(line.removeprefix(b"data:"))
                yield None

    def ensure_daemon(self) -> Address:
        """Start the daemon, unless it is running, and return its address."""
        if self.status()["state"] == "stopped":
            self._start_daemon()
        return self._address()

    def _start_daemon(self) -> None:
        """Start a daemon, and wait until one answers."""
        self._log_file.parent.mkdir(exist_ok=True)
        with self._log_file.open("ab") as output:
            daemon = spawn_detached(["-m", "labctl.daemon", str(self._study)], output=output)
        deadline_s = time.monotonic() + _START_WITHIN_S
        while self.status()["state"] == "stopped":
            # One that lost the race for the study's lock leaves with an InputError, and the winner will answer.
            has_failed = daemon.poll() not in (None, InputError.exit_status)
            if has_failed or time.monotonic() > deadline_s:
                raise LabError(f"The daemon did not start. Its log is {self._log_file}.")
            time.sleep(_LOOK_FOR_DAEMON_EVERY_S)
        daemon.returncode = 0  # it is meant to outlive us, so Popen need not warn of that

    def darken_if_left_lit(self) -> bool:
        """Darken the real lamps that a dead daemon left as they were. Return whether there were any."""
        if not self.status()["left_lit"]:
            return False
        self.ensure_daemon()
        self.send("stop")
        return True

    def off_without_daemon(self) -> Any:
        """Run `labctl off`, which works in a folder where no daemon could start."""
        command = [sys.executable, "-P", "-X", "utf8", "-m", "labctl", "-C", str(self._study), "off", "--json"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            error_type = InputError if done.returncode == InputError.exit_status else LabError
            raise error_type(done.stderr.strip().removeprefix("Error: "))
        return json.loads(done.stdout)

    def _address(self) -> Address:
        address = Address.of(self._study)
        if address is None:
            raise self._lost_error()
        return address

    @contextmanager
    def _exchange(
        self, method: str, path: str, body: bytes = b"", timeout_s: float | None = None
    ) -> Iterator[httpcore.Response]:
        """Make a request, and yield its response if it succeeds. Raise DaemonLostError if no daemon answers."""
        address = self._address()
        limits = {"timeout": {"connect": _CONNECT_WITHIN_S, "read": timeout_s}}
        headers = [("Authorization", f"Bearer {address.token}"), ("Labctl-Version", __version__)]
        try:
            with self._http.stream(
                method, address.url + path, headers=headers, content=body, extensions=limits
            ) as reply:
                if error_type := _ERROR_BY_STATUS.get(reply.status):
                    raise error_type(json.loads(reply.read())["error"])
                if reply.status != 200:  # another program now has a dead daemon's port
                    raise self._lost_error()
                yield reply
        except (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError) as error:
            raise self._lost_error() from error

    def _lost_error(self) -> DaemonLostError:
        return DaemonLostError(f"The daemon is not running. Its log is {self._log_file}.")


def _as_builtin(value: Any) -> Any:
    """Convert one of numpy's or pandas's values for JSON."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.40}")
