"""The daemon's client, for the command line and for scripts."""

import json
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx

from ..address import PRIVATE_FOLDER, Address, lit_mark, study_folder
from ..errors import NO_SESSION_FOR_PAD, InputError, LabError
from ..version import __version__

Json = dict[str, Any]
_START_WITHIN_S = 60
_STATUS_WITHIN_S = 20


class DaemonLostError(LabError):
    """The daemon is gone."""


def connect(study: str | Path = ".") -> "Client":
    """The client of a study. Its daemon is started when a call first needs one."""
    return Client(study_folder(study))


class Client:
    def __init__(self, study: Path) -> None:
        self.study = study
        self._began_after: dict[str, int] = {}
        # A proxy from the environment must never see the token. Plain HTTP needs no certificates loaded.
        self._http = httpx.Client(trust_env=False, verify=False, timeout=httpx.Timeout(None, connect=5))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def status(self) -> Json:
        """Never starts a daemon. `state` is "stopped", "idle", "running", "paused" or "waiting" (for the operator)."""
        try:
            return self._call("GET", "/status", timeout=_STATUS_WITHIN_S)
        except DaemonLostError:
            return {"pid": None, "state": "stopped", "left_lit": lit_mark(self.study).exists()}

    def check(self) -> Json:
        return self._started()._call("POST", "/check")

    def start(
        self, job: str, *, observer: str = "", simulate: bool = False, speed: float | None = None, **options: Any
    ) -> str:
        """Start "calibrate", "design", "tune", "sweep", "manual" or "run", and return the name of its run."""
        options = {
            name: str(Path(each).resolve()) if name == "file" else each
            for name, each in options.items()
            if each is not None
        }
        request = {"job": job, "observer": observer, "simulate": simulate, "speed": speed, "options": options}
        started = self._started()._call("POST", "/jobs", request)
        self._began_after[started["run"]] = started["after"]
        return str(started["run"])

    def events(self, run: str, after: int | None = None) -> Generator[Json, None, None]:
        """A run's events until its files are complete: after an event number, or since we started or resumed it."""
        after = self._began_after.get(run, 0) if after is None else after
        try:
            response = self._send("GET", "/events", params={"run": run, "after": after})
            try:
                # Not iter_lines, which also breaks at Unicode separators inside users' text.
                rest = bytearray()
                for chunk in response.iter_bytes():
                    rest += chunk
                    *lines, rest = rest.split(b"\n") if b"\n" in chunk else [rest]
                    yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))
            finally:
                response.close()
        except httpx.TransportError as error:
            raise self._lost() from error

    def wait(self, run: str) -> Json:
        """The run's result. Raises LabError if it failed or was stopped."""
        last = {}
        for last in self.events(run):  # noqa: B007
            pass
        return self.result_of(last)

    def result_of(self, last_event: Json) -> Json:
        if last_event.get("type") != "run_ended":
            raise LabError(self.status().get("problem") or "The run broke off. Its journal is intact.")
        if last_event["outcome"] != "done":
            raise (InputError if last_event["exit_status"] == 2 else LabError)(last_event["message"])
        return dict(last_event["result"])

    def confirm(self, prompt: int) -> None:
        self._call("POST", "/confirm", {"prompt": prompt})

    def answer(self, trial: int, rating: float, source: str = "client") -> None:
        """Return once the rating is on disk. It is safe to send again."""
        self._call("POST", "/answer", {"trial": trial, "rating": rating, "source": source})

    def reject(self, trial: int, entry: str, reason: str, source: str = "client") -> None:
        """Log input that was not taken for an answer."""
        self._intervene("/reject", trial=trial, entry=entry[:100], reason=reason, source=source)

    def pad(self, host: str = "", port: int = 0) -> Json:
        """Serve the session's response pad, and return its `url`. `host` is "network", or an address of ours."""
        if self.status()["state"] == "stopped":
            raise InputError(NO_SESSION_FOR_PAD)
        return self._call("POST", "/pad", {"host": host, "port": port})

    def sound_check(self) -> None:
        self._intervene("/sound-check")

    def order(self, action: str, **fields: Any) -> Json:
        """While the "manual" job runs: "set" `drives`, "design" a `target`, "measure", or "fill" with an `exhibit`."""
        return self._call("POST", "/order", {"action": action, **fields})

    def pause(self) -> None:
        self._intervene("/pause")

    def go_on(self) -> None:
        """End a pause, or call off one that has not begun."""
        self._intervene("/go-on")

    def repeat(self, trial: int, reason: str = "") -> None:
        self._intervene("/amend", trial=trial, reason=reason, repeat=True)

    def void(self, trial: int, reason: str = "", session: str = "") -> None:
        """In the running session or, afterwards, in one that is named by its run or its observer."""
        self._intervene("/amend", trial=trial, reason=reason, repeat=False, session=session)

    def note(self, text: str, session: str = "") -> None:
        if not text.strip():
            raise InputError("The note is empty. Give its text.")
        self._intervene("/note", text=text, session=session)

    def _intervene(self, path: str, **body: Any) -> None:
        if (self._started() if body.get("session") else self).status()["state"] == "stopped":
            raise InputError("No job is running, so nothing was recorded.")
        # A shell can pass bytes that are not text.
        self._call(
            "POST", path, {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in body.items()}
        )

    def stop(self) -> Json:
        """End the job, if there is one, and return once its lamps are dark."""
        state = self.status()
        if state["left_lit"]:
            return self.off()
        return {"stopped": None} if state["state"] == "stopped" else self._call("POST", "/stop")

    def off(self) -> Json:
        return self._started()._call("POST", "/off")

    def make_safe(self, run: str) -> bool:
        """After losing touch during a run. False if its daemon was only slow; else a new one has darkened the lamps."""
        status = self._started().status()
        if status.get("run") == run:
            return False
        if status["left_lit"]:
            self.off()
        return True

    def shutdown(self) -> None:
        try:
            self.stop()
        finally:
            self.end_daemon()

    def end_daemon(self) -> None:
        """Unlike `shutdown`, it does not insist that lamps left lit go dark."""
        with suppress(DaemonLostError):
            self._call("POST", "/shutdown")
        while self.status()["state"] != "stopped":
            time.sleep(0.02)

    def _started(self) -> Self:
        if self.status()["state"] != "stopped":
            return self
        log = self.study / PRIVATE_FOLDER / "daemon.log"
        log.parent.mkdir(exist_ok=True)
        with log.open("ab") as output:
            daemon = _spawn_detached(["-m", "labctl.daemon", str(self.study)], output)
        deadline_s = time.monotonic() + _START_WITHIN_S
        while self.status()["state"] == "stopped":
            # One that lost the race for the study's lock leaves with 2, and the winner will answer.
            if daemon.poll() not in (None, 2) or time.monotonic() > deadline_s:
                raise LabError(f"The daemon did not start. Its log is {log}.")
            time.sleep(0.02)
        daemon.returncode = 0  # it is meant to outlive us, so Popen need not warn of that
        return self

    def _call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        try:
            return dict(json.loads(self._send(method, path, json=body, **options).read()))
        except httpx.TransportError as error:
            raise self._lost() from error

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        if (address := Address.of(self.study)) is None:
            raise self._lost()
        headers = {"Authorization": f"Bearer {address.token}", "Labctl-Version": __version__}
        request = self._http.build_request(method, f"http://127.0.0.1:{address.port}{path}", headers=headers, **options)
        response = self._http.send(request, stream=True)
        if response.is_success:
            return response
        response.read()
        if response.status_code not in (400, 500):  # another program now has a dead daemon's port
            raise self._lost()
        raise (InputError if response.status_code == 400 else LabError)(response.json()["error"])

    def _lost(self) -> DaemonLostError:
        return DaemonLostError(f"The daemon is not running. Its log is {self.study / PRIVATE_FOLDER / 'daemon.log'}.")


def _spawn_detached(arguments: list[str], output: Any) -> "subprocess.Popen[bytes]":
    flags = 0
    if sys.platform == "win32":  # a hidden console of its own, which its workers share
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],  # -P: a lab's own scripts must not shadow our imports
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        cwd=Path(sys.executable).parent,  # Windows cannot delete a folder that a process is in
        start_new_session=True,
        creationflags=flags,
    )
