"""The client whose calls block. It needs no event loop, and so works in a script and in Jupyter alike."""

import itertools
import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Set
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self, SupportsFloat, Unpack, cast

from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..messages.replies import Cabinet, Darkened, Json, Paired, Status, Stopped
from ..study.daemon_address import Address, issue_ticket
from ..study.paths import study_folder
from .hold import HOLD_AT_CALL, Hold
from .http import Connection, DaemonLostError
from .rehearsal import Rehearsal, RehearsalOptions, RehearsalTrial
from .results import Light, Reading, Wanted

_TICK_S = 0.25
_TICKS_BEFORE_WARNING = 40
_LOOK_FOR_EXIT_EVERY_S = 0.02
_LONGEST_ENTRY = 100
_log = logging.getLogger("labctl")


def connect(study: str | PathLike[str] = ".") -> "Client":
    """Make the client of a study. Its daemon is started when a call first needs one."""
    return Client(study_folder(Path(study).expanduser()))


class Client:
    """A script's handle on one study's daemon: its lamps, its meter and its jobs."""

    def __init__(self, study: Path) -> None:
        self.study = study
        self._connection = Connection(study)
        self._began_after: dict[str, int] = {}
        """For each run that we started or resumed, the number of its last event before that."""
        self._hold = Hold(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the client.

        The lamps go dark if it began manual control, or called the cabinets empty. Other jobs go on.
        """
        with closing(self._connection):
            self._release_hold()

    def status(self) -> Status:
        """Say what the daemon is doing, without ever starting one.

        `state` is "stopped", "idle", "running", "paused" or "waiting" (for the operator).
        """
        return self._connection.status()

    def address(self) -> Address:
        """Give the daemon's `url` and `token`, for other programs."""
        return self._connection.ensure_daemon()

    def check(self) -> Json:
        """Validate both TOML files, connect to every instrument, and darken the lamps."""
        self._release_hold()
        self._connection.ensure_daemon()
        return cast(Json, self._connection.send("check"))

    # The lamps and the meter. Any of these takes manual control, unless a job has the rig.

    def set_drives(self, drives: Iterable[int], cabinet: Cabinet = "test") -> Light:
        """Set a lamp to whole counts, one for each channel. Return once the light has settled."""
        if isinstance(drives, Mapping | Set) or getattr(drives, "ndim", 1) != 1:
            raise InputError("Give the drives as one list, with a count for each channel in order.")
        with self._current_hold() as hold:
            reply = hold.send("set-drives", drives=list(drives), cabinet=cabinet)
            return Light.shown(cabinet, reply)

    def set_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Light:
        """Design a light on the calibration, like `cct_k=3000, lux=50, rf=90`, and show it unmeasured."""
        with self._current_hold() as hold:
            reply = hold.send("set-light", target=_target_as_json(target), cabinet=cabinet)
            return Light.shown(cabinet, reply)

    def tune_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Reading:
        """Design a light, and bring it within tolerance by measurement. One that misses raises, and is not left on."""
        with self._current_hold() as hold:
            thread = ThreadPoolExecutor(1)  # Windows delivers no Ctrl-C to a thread that waits on a socket
            tuning = thread.submit(hold.send, "tune-light", target=_target_as_json(target), cabinet=cabinet)
            thread.shutdown(wait=False)
            for tick in itertools.count():
                if futures.wait([tuning], _TICK_S).done:
                    break
                if tick == _TICKS_BEFORE_WARNING:
                    _log.warning("Still tuning: a cold lamp first warms up, for warm_up_s. `labctl watch` follows it.")
            return Reading.taken(cabinet, tuning.result())

    def measure(self, cabinet: Cabinet = "test") -> Reading:
        """Take a reading. Name the cabinet that the meter is in."""
        with self._current_hold() as hold:
            return Reading.taken(cabinet, hold.send("measure", cabinet=cabinet))

    def confirm_empty(self) -> None:
        """Say that neither cabinet holds an exhibit, so that no ceiling holds for this client's lights.

        The lamps go dark when the client is closed, or its program ends in any way.
        """
        with self._current_hold() as hold:
            hold.send("fill", exhibit=None)

    def fill(self, exhibit: str) -> None:
        """Darken the lamps for one of study.toml's exhibits. From now on its ceiling holds, and its dose counts."""
        with self._current_hold() as hold:
            hold.send("fill", exhibit=str(exhibit))

    @contextmanager
    def _current_hold(self) -> Iterator[Hold]:
        """Yield the hold for a manual command. A failure or Ctrl-C releases it, and a refusal does not."""
        hold = HOLD_AT_CALL.get(self._hold)
        try:
            yield hold
        except (InputError, BusyError):
            raise
        except (LabError, KeyboardInterrupt):  # the script knows that its light is gone, and may ask again
            if hold is self._hold:
                self._release_hold()
            raise

    def _release_hold(self) -> None:
        hold = self._hold
        self._hold = Hold(self._connection)
        hold.release()

    # Jobs.

    def start(
        self, /, job: str, *, observer: str = "", simulate: bool = False, speed: float | None = None, **options: Any
    ) -> str:
        """Start "calibrate", "design", "tune", "sweep", "samples", "manual" or "run", and return its run's name."""
        options = {name: value for name, value in options.items() if value is not None}
        if "points" in options:
            options["points"] = [_point_as_json(point) for point in options["points"]]
        self._release_hold()
        self._connection.ensure_daemon()
        ticket = ""
        if "file" in options:
            ticket = issue_ticket(self.study, Path(options.pop("file")))
        # Manual control ends with this client. The UI's outlives it, as other jobs do.
        ends_with_us = job == "manual" and not options.pop("outlives", False)
        send = self._hold.send if ends_with_us else self._connection.send
        started = send(
            "start", job=job, observer=observer, simulate=simulate, speed=speed, options=options, ticket=ticket
        )
        for entry in started.get("remarks", []):
            logging.getLogger("labctl.formats").log(entry["level"], "%s", entry["text"])
        self._began_after[started["run"]] = started["after"]
        return str(started["run"])

    def events(self, run: str, after: int | None = None) -> Generator[Json, None, None]:
        """Yield a run's events until its files are complete.

        They begin after the event with number `after` or, by default, where we started or resumed the run.
        """
        with closing(self._events_and_heartbeats(run, after)) as stream:
            for event in stream:
                if event:
                    yield event

    def _events_and_heartbeats(self, run: str, after: int | None) -> Generator[Json | None, None, None]:
        """Yield a run's events, and None for each heartbeat. If the daemon dies, darken what it left lit."""
        self._connection.ensure_daemon()  # it may have left while we did other things
        if after is None:
            after = self._began_after.get(run, 0)
        try:
            yield from self._connection.events(run, after)
        except DaemonLostError as error:
            if self._connection.darken_if_left_lit():
                raise DaemonLostError(f"The daemon died during {run}. The lamps are dark now.") from error
            raise

    def wait(self, run: str, on_prompt: Callable[[str], object] | None = None) -> Json:
        """Wait for a run to end, and return its result. Raise LabError if it failed or was stopped.

        `on_prompt`, such as `input`, gets the text of what the operator must do, and returns once that is done.
        """
        event: Json = {}
        for event in self.events(run):
            is_open_prompt = self._warn_if_waiting(run, event, can_answer=on_prompt is not None)
            if is_open_prompt and on_prompt:
                on_prompt(event["text"])
                self._confirm_if_open(run, event)
        return self.result_of(event)

    def _warn_if_waiting(self, run: str, event: Json, can_answer: bool) -> bool:
        """Log what the run waits for, and return whether the event is a prompt that is still open.

        A script must not hang in silence on something that only a person can do.
        """
        if event["type"] in ("instrument_lost", "waiting"):
            _log.warning("%s", event["text"])
        is_open = self._is_open_prompt(run, event)
        if is_open and not can_answer:
            _log.warning("%s Then confirm in `labctl watch`, or use wait(run, on_prompt=input).", event["text"])
        return is_open

    def _is_open_prompt(self, run: str, event: Json) -> bool:
        if event["type"] != "prompt":
            return False
        status = self.status()
        if status["run"] != run or status["prompt"] is None:
            return False
        return bool(status["prompt"]["id"] == event["id"])

    def _confirm_if_open(self, run: str, prompt: Json) -> None:
        with suppress(InputError):  # someone else was quicker
            self.confirm(prompt["id"], run)

    def result_of(self, last_event: Json) -> Json:
        """Take a run's result from its last event. Raise LabError if the run did not end well."""
        if last_event.get("type") != "run_ended":
            raise LabError(self.status()["problem"] or "The run broke off. Its journal is intact.")
        if last_event["outcome"] != "done":
            if last_event["exit_status"] == InputError.exit_status:
                raise InputError(last_event["message"])
            raise LabError(last_event["message"])
        if problem := self.status()["problem"]:
            _log.warning("%s", problem)
        return dict(last_event["result"])

    def confirm(self, prompt: int, run: str = "", choice: str = "") -> None:
        """Say that what the prompt with this `id` asked has been done. With `run`, no later job's is taken for it."""
        self._connection.send("confirm", prompt=prompt, run=run, choice=choice)

    # Sessions.

    def rehearse(
        self,
        observer: str,
        respond: Callable[[RehearsalTrial], SupportsFloat | Iterable[SupportsFloat]],
        **options: Unpack[RehearsalOptions],
    ) -> Json:
        """Have a function answer a whole session on a simulated rig, with no waiting, and return the result.

        `respond` returns a rating, the index of what it chooses, or an adjustment's steps. An error stops the session.
        """
        rehearsal = self._new_rehearsal(observer, respond, options)
        try:
            trial = rehearsal.start()
            while trial:
                trial = rehearsal.answer(trial, respond(trial))
        except BaseException as error:
            rehearsal.abandon(error)
            raise
        return self.result_of(rehearsal.finish())

    def _new_rehearsal(self, observer: str, respond: object, options: RehearsalOptions) -> Rehearsal:
        self._release_hold()
        return Rehearsal(self._connection, observer, respond, options)

    def answer(self, trial: int, rating: float | None = None, source: str = "client", *, choice: str = "") -> None:
        """Give a trial's rating or choice, and return once it is on disk. It is safe to send again.

        `choice` is "left", "right", "first", "second", or a label of the choice or of the scale.
        """
        self._connection.send("answer", trial=trial, rating=rating, source=source, choice=choice)

    def adjust(self, trial: int, steps: Sequence[int], source: str = "client") -> bool:
        """Move an adjustment's light by so many steps on each axis, or accept it with all zeros.

        Return once that is on disk, and say whether it was taken. A step is dropped while another is under way.
        """
        return bool(self._connection.send("adjust", trial=trial, steps=steps, source=source)["taken"])

    def reject(self, trial: int, entry: str, reason: str, source: str = "client") -> None:
        """Log input that was not taken for an answer."""
        self._send_to_job("reject", trial=trial, entry=entry[:_LONGEST_ENTRY], reason=reason, source=source)

    def pad(self, host: str = "", port: int = 0) -> Paired:
        """Serve the session's response pad, and return its `url`. `host` is "network", or an address of ours."""
        if self.status()["state"] == "stopped":
            raise InputError(NO_SESSION_FOR_PAD)
        return cast(Paired, self._connection.send("pad", host=host, port=port))

    def sound_check(self) -> None:
        """Speak a test phrase, while a session waits for the operator."""
        self._send_to_job("sound-check")

    def pause(self) -> None:
        """Pause the session."""
        self._send_to_job("pause")

    def go_on(self) -> None:
        """End a pause, or call off one that has not begun."""
        self._send_to_job("go-on")

    def repeat(self, trial: int, reason: str = "", *, whole: bool = False) -> None:
        """Void a trial of the running session, and show it again later. `whole` is as for `void`."""
        self._send_to_job("repeat", trial=trial, reason=reason, whole=whole)

    def void(self, trial: int, reason: str = "", session: str = "", *, whole: bool = False) -> None:
        """Leave a trial out of the analysis: with `whole`, every scale that the trial's samples were shown for.

        The trial is in the running session or, afterwards, in one that is named by its run or its observer.
        """
        self._send_to_job("void", trial=trial, reason=reason, session=session, whole=whole)

    def unvoid(
        self,
        trial: int | None = None,
        reason: str = "",
        session: str = "",
        *,
        whole: bool = False,
        doubtful: bool = False,
    ) -> list[int]:
        """Undo a void, or count a rating that is in doubt: with `doubtful`, all of those. Return their trials."""
        reply = self._send_to_job("unvoid", trial=trial, reason=reason, session=session, whole=whole, doubtful=doubtful)
        return list(reply["trials"])

    def note(self, text: str, session: str = "") -> None:
        """Add a note to the running job's record, or to that of a session that is named by its run or its observer."""
        self._send_to_job("note", text=text, session=session)

    def _send_to_job(self, command: str, **arguments: Any) -> Any:
        """Send a command that needs a job. A daemon is started only for a session that is named."""
        if arguments.get("session"):
            self._connection.ensure_daemon()
        if self.status()["state"] == "stopped":
            raise InputError("No job is running, so nothing was recorded. For an earlier session, give --session.")
        return self._connection.send(command, **arguments)

    # Ending.

    def stop(self) -> Stopped:
        """End the job, if there is one, and return once its lamps are dark."""
        before = self.status()
        self._release_hold()
        if self._connection.darken_if_left_lit():
            return Stopped(stopped=None)
        if before["state"] == "stopped":
            return Stopped(stopped=None)
        stopped = self._connection.send("stop")["stopped"]
        if not stopped and before["drives"]:  # a job was running, and releasing our hold has ended it
            stopped = before["run"]
        return Stopped(stopped=stopped)

    def off(self) -> Darkened:
        """End any job and darken every lamp, even one that another study's daemon holds."""
        with suppress(LabError, OSError):  # what follows tries again
            self._release_hold()
        if self.status()["state"] != "stopped":
            with suppress(DaemonLostError):
                return cast(Darkened, self._connection.send("off"))
        return cast(Darkened, self._connection.off_without_daemon())

    def make_safe(self, run: str) -> bool:
        """Darken the lamps through a new daemon, after losing touch during a run.

        Return False, and do nothing, if the run's daemon was only slow.
        """
        self._connection.ensure_daemon()
        if self.status()["run"] == run:
            return False
        self._connection.darken_if_left_lit()
        return True

    def shutdown(self) -> None:
        """End any job, darken the lamps, and end the daemon."""
        try:
            self.stop()
        finally:
            self.end_daemon()

    def end_daemon(self) -> None:
        """End the daemon, and wait until it has gone. Unlike `shutdown`, do not insist that lamps left lit go dark."""
        with suppress(DaemonLostError):
            self._connection.send("shutdown")
        while self.status()["state"] != "stopped":
            time.sleep(_LOOK_FOR_EXIT_EVERY_S)


def _point_as_json(point: Any) -> Any:
    """Convert one of a sweep's points, which is a target or a list of drives."""
    return _target_as_json(point) if isinstance(point, Mapping) else point


def _target_as_json(wanted: Mapping[str, Any]) -> Json:
    """Convert a target for the daemon. Files and illuminants are looked up here, since the daemon takes no path."""
    from ..formats.target_table import named_target
    from ..light.targets import SHIFT

    row = dict(wanted)
    chroma_shifts = row.pop("chroma_shifts", {})
    for hue, shift in chroma_shifts.items():
        row[f"{SHIFT}{hue}"] = shift
    _, target = named_target(row, "target")
    return target.model_dump(mode="json", exclude_unset=True)
