"""The client whose calls block. It needs no event loop, and so works in a script and in Jupyter alike."""

import itertools
import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Set
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack, cast

from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..messages.replies import Cabinet, Darkened, Json, Paired, Status, Stopped
from ..study.daemon_address import Address, hand_over
from ..study.paths import study_folder
from .hold import AS_CALLED, Hold
from .http import Connection, DaemonLostError
from .results import Light, Reading, Wanted

_TICK_S, _SLOW_TICKS = 0.25, 40
_log = logging.getLogger("labctl")


def connect(study: str | PathLike[str] = ".") -> "Client":
    """The client of a study. Its daemon is started when a call first needs one."""
    return Client(study_folder(Path(study).expanduser()))


class Client:
    def __init__(self, study: Path) -> None:
        self.study, self._line = study, Connection(study)
        self._began_after: dict[str, int] = {}
        self._hold = Hold(self._line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The lamps go dark if this client began manual control, or called the cabinets empty. Other jobs go on."""
        with closing(self._line):
            self._let_go()

    def status(self) -> Status:
        """Never starts a daemon. `state` is "stopped", "idle", "running", "paused" or "waiting" (for the operator)."""
        return self._line.status()

    def address(self) -> Address:
        """The `url` and `token`, for other programs."""
        return self._line.wake()

    def check(self) -> Json:
        """Validate both TOML files, connect to every instrument, and darken the lamps."""
        self._let_go()
        self._line.wake()
        return cast(Json, self._line.send("check"))

    # The lamps and the meter. Any of these takes manual control, unless a job has the rig.

    def set_drives(self, drives: Iterable[int], cabinet: Cabinet = "test") -> Light:
        """Whole counts, one for each channel. Returns once the light has settled."""
        if isinstance(drives, Mapping | Set) or getattr(drives, "ndim", 1) != 1:
            raise InputError("Give the drives as one list, with a count for each channel in order.")
        with self._holding() as hold:
            return Light.shown(cabinet, hold.send("set-drives", drives=[*drives], cabinet=cabinet))

    def set_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Light:
        """Design a light on the calibration, like `cct_k=3000, lux=50, rf=90`, and show it unmeasured."""
        with self._holding() as hold:
            return Light.shown(cabinet, hold.send("set-light", target=_as_sent(target), cabinet=cabinet))

    def tune_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Reading:
        """Design a light, and bring it within tolerance by measurement. One that misses raises, and is not left on."""
        with self._holding() as hold:
            thread = ThreadPoolExecutor(1)  # Windows delivers no Ctrl-C to a thread that waits on a socket
            tuning = thread.submit(hold.send, "tune-light", target=_as_sent(target), cabinet=cabinet)
            thread.shutdown(wait=False)
            for tick in itertools.count():
                if futures.wait([tuning], _TICK_S).done:
                    break
                if tick == _SLOW_TICKS:
                    _log.warning("Still tuning: a cold lamp first warms up, for warm_up_s. `labctl watch` follows it.")
            return Reading.taken(cabinet, tuning.result())

    def measure(self, cabinet: Cabinet = "test") -> Reading:
        """Take a reading. Name the cabinet that the meter is in."""
        with self._holding() as hold:
            return Reading.taken(cabinet, hold.send("measure", cabinet=cabinet))

    def confirm_empty(self) -> None:
        """Say that neither cabinet holds an exhibit, so that no ceiling holds for this client's lights.

        The lamps go dark when the client is closed, or its program ends in any way.
        """
        with self._holding() as hold:
            hold.send("fill", exhibit=None)

    def fill(self, exhibit: str) -> None:
        """Darken the lamps for one of study.toml's exhibits. From now on its ceiling holds, and its dose counts."""
        with self._holding() as hold:
            hold.send("fill", exhibit=str(exhibit))

    @contextmanager
    def _holding(self) -> Iterator[Hold]:
        hold = AS_CALLED.get(self._hold)
        try:
            yield hold
        except (InputError, BusyError):
            raise
        except (LabError, KeyboardInterrupt):  # the script knows that its light is gone, and may ask again
            if hold is self._hold:
                self._let_go()
            raise

    def _let_go(self) -> None:
        hold, self._hold = self._hold, Hold(self._line)
        hold.let_go()

    # Jobs.

    def start(
        self, /, job: str, *, observer: str = "", simulate: bool = False, speed: float | None = None, **options: Any
    ) -> str:
        """Start "calibrate", "design", "tune", "sweep", "samples", "manual" or "run", and return its run's name."""
        options = {name: each for name, each in options.items() if each is not None}
        if "points" in options:
            options["points"] = [_as_sent(each) if isinstance(each, Mapping) else each for each in options["points"]]
        self._let_go()
        self._line.wake()
        ticket = hand_over(self.study, Path(options.pop("file"))) if "file" in options else ""
        # The UI's manual control outlives it, as other jobs do.
        send = self._hold.send if job == "manual" and not options.pop("outlives", False) else self._line.send
        started = send(
            "start", job=job, observer=observer, simulate=simulate, speed=speed, options=options, ticket=ticket
        )
        for remark in started.get("remarks", []):
            logging.getLogger("labctl.formats").log(remark["level"], "%s", remark["text"])
        self._began_after[started["run"]] = started["after"]
        return str(started["run"])

    def events(self, run: str, after: int | None = None) -> Generator[Json, None, None]:
        """A run's events until its files are complete: after an event number, or since we started or resumed it."""
        with closing(self._beats(run, after)) as beats:
            yield from filter(None, beats)

    def _beats(self, run: str, after: int | None) -> Generator[Json | None, None, None]:
        self._line.wake()  # it may have left while we did other things
        try:
            yield from self._line.events(run, self._began_after.get(run, 0) if after is None else after)
        except DaemonLostError as error:
            if self._line.darken_if_left_lit():
                raise DaemonLostError(f"The daemon died during {run}. The lamps are dark now.") from error
            raise

    def wait(self, run: str, on_prompt: Callable[[str], object] | None = None) -> Json:
        """The run's result. Raises LabError if it failed or was stopped.

        `on_prompt`, such as `input`, gets the text of what the operator must do, and returns once that is done.
        """
        event: Json = {}
        for event in self.events(run):
            if self._awaits_us(run, event, on_prompt is not None) and on_prompt:
                on_prompt(event["text"])
                self._confirm_if_open(run, event)
        return self.result_of(event)

    def _awaits_us(self, run: str, event: Json, can_answer: bool) -> bool:
        """A script must not hang in silence on something that only a person can do."""
        if event["type"] in ("instrument_lost", "waiting"):
            _log.warning("%s", event["text"])
        if (is_open := self._is_open(run, event)) and not can_answer:
            _log.warning("%s Then confirm in `labctl watch`, or use wait(run, on_prompt=input).", event["text"])
        return is_open

    def _is_open(self, run: str, event: Json) -> bool:
        if event["type"] != "prompt" or (status := self.status())["run"] != run:
            return False
        return status["prompt"] is not None and bool(status["prompt"]["id"] == event["id"])

    def _confirm_if_open(self, run: str, prompt: Json) -> None:
        with suppress(InputError):  # someone else was quicker
            self.confirm(prompt["id"], run)

    def result_of(self, last_event: Json) -> Json:
        if last_event.get("type") != "run_ended":
            raise LabError(self.status()["problem"] or "The run broke off. Its journal is intact.")
        if last_event["outcome"] != "done":
            raise (InputError if last_event["exit_status"] == 2 else LabError)(last_event["message"])
        if problem := self.status()["problem"]:
            _log.warning("%s", problem)
        return dict(last_event["result"])

    def confirm(self, prompt: int, run: str = "", choice: str = "") -> None:
        """Say that what the prompt with this `id` asked has been done. With `run`, no later job's is taken for it."""
        self._line.send("confirm", prompt=prompt, run=run, choice=choice)

    # Sessions.

    def answer(self, trial: int, rating: float, source: str = "client") -> None:
        """Return once the rating is on disk. It is safe to send again."""
        self._line.send("answer", trial=trial, rating=rating, source=source)

    def reject(self, trial: int, entry: str, reason: str, source: str = "client") -> None:
        """Log input that was not taken for an answer."""
        self._intervene("reject", trial=trial, entry=entry[:100], reason=reason, source=source)

    def pad(self, host: str = "", port: int = 0) -> Paired:
        """Serve the session's response pad, and return its `url`. `host` is "network", or an address of ours."""
        if self.status()["state"] == "stopped":
            raise InputError(NO_SESSION_FOR_PAD)
        return cast(Paired, self._line.send("pad", host=host, port=port))

    def sound_check(self) -> None:
        self._intervene("sound-check")

    def pause(self) -> None:
        self._intervene("pause")

    def go_on(self) -> None:
        """End a pause, or call off one that has not begun."""
        self._intervene("go-on")

    def repeat(self, trial: int, reason: str = "", *, whole: bool = False) -> None:
        """With `whole`, as for `void`, every scale that the trial's samples were shown for."""
        self._intervene("repeat", trial=trial, reason=reason, whole=whole)

    def void(self, trial: int, reason: str = "", session: str = "", *, whole: bool = False) -> None:
        """In the running session or, afterwards, in one that is named by its run or its observer."""
        self._intervene("void", trial=trial, reason=reason, session=session, whole=whole)

    def unvoid(
        self,
        trial: int | None = None,
        reason: str = "",
        session: str = "",
        *,
        whole: bool = False,
        doubtful: bool = False,
    ) -> list[int]:
        """Undo a void, or count a rating that is in doubt: with `doubtful`, all of those. Returns their trials."""
        reply = self._intervene("unvoid", trial=trial, reason=reason, session=session, whole=whole, doubtful=doubtful)
        return [*reply["trials"]]

    def note(self, text: str, session: str = "") -> None:
        self._intervene("note", text=text, session=session)

    def _intervene(self, command: str, **arguments: Any) -> Any:
        if arguments.get("session"):
            self._line.wake()
        if self.status()["state"] == "stopped":
            raise InputError("No job is running, so nothing was recorded.")
        return self._line.send(command, **arguments)

    # Ending.

    def stop(self) -> Stopped:
        """End the job, if there is one, and return once its lamps are dark."""
        before = self.status()
        self._let_go()
        if self._line.darken_if_left_lit():
            return Stopped(stopped=None)
        if before["state"] == "stopped":
            return Stopped(stopped=None)
        return Stopped(stopped=self._line.send("stop")["stopped"] or (before["run"] if before["drives"] else None))

    def off(self) -> Darkened:
        """End any job and darken every lamp, even one that another study's daemon holds."""
        with suppress(LabError, OSError):  # what follows tries again
            self._let_go()
        if self.status()["state"] != "stopped":
            with suppress(DaemonLostError):
                return cast(Darkened, self._line.send("off"))
        return cast(Darkened, self._line.off_without_daemon())

    def make_safe(self, run: str) -> bool:
        """After losing touch during a run. False if its daemon was only slow; else a new one has darkened the lamps."""
        self._line.wake()
        if self.status()["run"] == run:
            return False
        self._line.darken_if_left_lit()
        return True

    def shutdown(self) -> None:
        try:
            self.stop()
        finally:
            self.end_daemon()

    def end_daemon(self) -> None:
        """Unlike `shutdown`, it does not insist that lamps left lit go dark."""
        with suppress(DaemonLostError):
            self._line.send("shutdown")
        while self.status()["state"] != "stopped":
            time.sleep(0.02)


def _as_sent(wanted: Mapping[str, Any]) -> Json:
    """Files and illuminants are looked up here, since the daemon takes no path."""
    from ..formats.target_table import named_target
    from ..light.targets import SHIFT

    row = dict(wanted)
    row |= {f"{SHIFT}{hue}": shift for hue, shift in row.pop("chroma_shifts", {}).items()}
    return named_target(row, "target")[1].model_dump(mode="json", exclude_unset=True)
