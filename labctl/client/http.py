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
from ..messages.replies import Json, Status, at_rest
from ..processes import spawn_detached
from ..study.daemon_address import Address
from ..study.paths import PRIVATE_FOLDER, lit_mark
from ..version import __version__

_START_WITHIN_S = 60
_STATUS_WITHIN_S = 20
_ERRORS = {400: InputError, 413: InputError, 409: BusyError, 500: LabError}


class DaemonLostError(LabError):
    """The daemon is gone."""


class Connection:
    def __init__(self, study: Path) -> None:
        self._study, self._log = study, study / PRIVATE_FOLDER / "daemon.log"
        # httpx's engine alone, which starts sooner, and shows the token to no proxy from the environment.
        self._http = httpcore.ConnectionPool(max_connections=None, keepalive_expiry=2)  # the daemon waits 5 s

    def close(self) -> None:
        self._http.close()

    def status(self) -> Status:
        try:
            with self._exchange("GET", "/status", timeout_s=_STATUS_WITHIN_S) as response:
                status: Status = json.loads(response.read())
                return status
        except DaemonLostError:
            return at_rest(lit_mark(self._study).exists())

    def send(self, command: str, **arguments: Any) -> Any:
        try:
            # A shell can pass bytes that are not text.
            body = json.dumps(arguments, ensure_ascii=False, default=_plain).encode(errors="replace")
        except TypeError as error:
            raise InputError(
                f"{error} cannot be sent to the daemon. Give numbers, text, lists and dictionaries."
            ) from None
        with self._exchange("POST", f"/{command}", body) as response:
            return json.loads(response.read())

    def events(self, run: str, after: int) -> Generator[Json | None, None, None]:
        """None is the daemon's heartbeat."""
        with self._exchange("GET", f"/events?{urlencode({'run': run, 'after': after})}") as response:
            rest = bytearray()
            for chunk in response.iter_stream():
                rest += chunk
                *lines, rest = rest.split(b"\n") if b"\n" in chunk else [rest]
                yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))
                yield None

    def wake(self) -> Address:
        """Start the daemon, unless it is running."""
        if self.status()["state"] == "stopped":
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as output:
                daemon = spawn_detached(["-m", "labctl.daemon", str(self._study)], output=output)
            deadline_s = time.monotonic() + _START_WITHIN_S
            while self.status()["state"] == "stopped":
                # One that lost the race for the study's lock leaves with 2, and the winner will answer.
                if daemon.poll() not in (None, 2) or time.monotonic() > deadline_s:
                    raise LabError(f"The daemon did not start. Its log is {self._log}.")
                time.sleep(0.02)
            daemon.returncode = 0  # it is meant to outlive us, so Popen need not warn of that
        return self._address()

    def darken_if_left_lit(self) -> bool:
        """A daemon that died leaves real lamps as they were."""
        if is_lit := self.status()["left_lit"]:
            self.wake()
            self.send("stop")
        return is_lit

    def off_without_daemon(self) -> Any:
        """Run `labctl off`, which works in a folder where no daemon could start."""
        command = [sys.executable, "-P", "-X", "utf8", "-m", "labctl", "-C", str(self._study), "off", "--json"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            kind = InputError if done.returncode == InputError.exit_status else LabError
            raise kind(done.stderr.strip().removeprefix("Error: "))
        return json.loads(done.stdout)

    def _address(self) -> Address:
        if (address := Address.of(self._study)) is None:
            raise self._lost()
        return address

    @contextmanager
    def _exchange(
        self, method: str, path: str, body: bytes = b"", timeout_s: float | None = None
    ) -> Iterator[httpcore.Response]:
        address, limits = self._address(), {"timeout": {"connect": 5, "read": timeout_s}}
        headers = [("Authorization", f"Bearer {address.token}"), ("Labctl-Version", __version__)]
        try:
            with self._http.stream(
                method, address.url + path, headers=headers, content=body, extensions=limits
            ) as reply:
                if reply.status in _ERRORS:
                    raise _ERRORS[reply.status](json.loads(reply.read())["error"])
                if reply.status != 200:  # another program now has a dead daemon's port
                    raise self._lost()
                yield reply
        except (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError) as error:
            raise self._lost() from error

    def _lost(self) -> DaemonLostError:
        return DaemonLostError(f"The daemon is not running. Its log is {self._log}.")


def _plain(value: Any) -> Any:
    """numpy's and pandas's values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.40}")
