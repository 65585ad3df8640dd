"""The client whose calls block. It needs no event loop, and so works in a script and in Jupyter alike."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack, cast

from ..address import Address, hand_over, study_folder
from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..replies import Cabinet, Darkened, Json, Paired, Status, Stopped
from .line import DaemonLostError, Line
from .results import Light, Reading, Wanted

_SLOW_S = 10
_log = logging.getLogger("labctl")


def connect(study: str | PathLike[str] = ".") -> "Client":
    """The client of a study. Its daemon is started when a call first needs one."""
    return Client(study_folder(Path(study).expanduser()))


class Client:
    def __init__(self, study: Path) -> None:
        self.study, self._line = study, Line(study)
        self._began_after: dict[str, int] = {}
        self._manual_run = ""  # that our orders go to
        self._own_run = ""  # that one of them began
        self._control = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The lamps go dark if this client's own orders began manual control. Jobs go on."""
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
        return Light.shown(cabinet, self._order("set-drives", drives=[*drives], cabinet=cabinet))

    def set_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Light:
        """Design a light on the calibration, like `cct_k=3000, lux=50, rf=90`, and show it unmeasured."""
        return Light.shown(cabinet, self._order("set-light", target=_as_sent(target), cabinet=cabinet))

    def tune_light(self, cabinet: Cabinet = "test", **target: Unpack[Wanted]) -> Reading:
        """Design a light, and bring it within tolerance by measurement. One that misses raises, and is not left on."""
        notice = "Still tuning: a cold lamp first warms up, for warm_up_s in rig.toml. `labctl watch` follows it."
        (timer := threading.Timer(_SLOW_S, _log.warning, [notice])).start()
        try:
            return Reading.taken(cabinet, self._order("tune-light", target=_as_sent(target), cabinet=cabinet))
        finally:
            timer.cancel()

    def measure(self, cabinet: Cabinet = "test") -> Reading:
        """Take a reading. Name the cabinet that the meter is in."""
        return Reading.taken(cabinet, self._order("measure", cabinet=cabinet))

    def confirm_empty(self) -> None:
        """Say that neither cabinet holds an exhibit, so that no ceiling holds until manual control ends."""
        self._order("fill", exhibit=None)

    def fill(self, exhibit: str) -> None:
        """Darken the lamps for one of study.toml's exhibits. From now on its ceiling holds, and its dose counts."""
        self._order("fill", exhibit=str(exhibit))

    def _order(self, command: str, **arguments: Any) -> Any:
        with self._control:
            began = not self._manual_run and self._take_control()
            run = self._manual_run
        try:
            return self._line.send(command, run=run, **arguments)
        except LabError as error:
            # A first order that is refused leaves the rig free. A script told that its light is gone may ask again.
            if began or not isinstance(error, InputError):
                self._let_go()
            raise

    def _take_control(self) -> bool:
        """False if we join someone else's."""
        self._line.wake()
        try:
            self._manual_run = self._own_run = self._line.send("start", job="manual", options={"by_hand": False})["run"]
        except BusyError:
            if (status := self.status())["job"] != "manual":
                raise
            self._manual_run = status["run"] or ""
        return bool(self._own_run)

    def _let_go(self) -> None:
        with self._control:
            own, self._own_run, self._manual_run = self._own_run, "", ""
        try:
            if own:
                self._line.send("stop", run=own)
        except DaemonLostError:
            if self.status()["left_lit"]:
                self.off()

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
        started = self._line.send(
            "start", job=job, observer=observer, simulate=simulate, speed=speed, options=options, ticket=ticket
        )
        self._began_after[started["run"]] = started["after"]
        return str(started["run"])

    def events(self, run: str, after: int | None = None) -> Generator[Json, None, None]:
        """A run's events until its files are complete: after an event number, or since we started or resumed it."""
        with closing(self._beats(run, after)) as beats:
            yield from filter(None, beats)

    def _beats(self, run: str, after: int | None) -> Generator[Json | None, None, None]:
        if after is None and self.status()["state"] == "stopped":  # it left while we did other things
            self._line.wake()
        return self._line.events(run, self._began_after.get(run, 0) if after is None else after)

    def wait(self, run: str, on_prompt: Callable[[str], object] | None = None) -> Json:
        """The run's result. Raises LabError if it failed or was stopped.

        `on_prompt`, such as `input`, gets the text of what the operator must do, and returns once that is done.
        """
        event: Json = {}
        for event in self.events(run):
            if self._awaits_us(event, on_prompt is not None) and on_prompt:
                on_prompt(event["text"])
                self._confirm_if_open(event)
        return self.result_of(event)

    def _awaits_us(self, event: Json, can_answer: bool) -> bool:
        """A script must not hang in silence on something that only a person can do."""
        if event["type"] in ("instrument_lost", "waiting"):
            _log.warning("%s", event["text"])
        if (is_open := self._is_open(event)) and not can_answer:
            _log.warning("%s Then confirm in `labctl watch`, or use wait(run, on_prompt=input).", event["text"])
        return is_open

    def _is_open(self, event: Json) -> bool:
        return bool(event["type"] == "prompt" and (self.status()["prompt"] or {}).get("id") == event["id"])

    def _confirm_if_open(self, prompt: Json) -> None:
        with suppress(InputError):  # someone else was quicker
            self.confirm(prompt["id"])

    def result_of(self, last_event: Json) -> Json:
        if last_event.get("type") != "run_ended":
            raise LabError(self.status()["problem"] or "The run broke off. Its journal is intact.")
        if last_event["outcome"] != "done":
            raise (InputError if last_event["exit_status"] == 2 else LabError)(last_event["message"])
        return dict(last_event["result"])

    def confirm(self, prompt: int) -> None:
        """Say that what the prompt with this `id` asked has been done."""
        self._line.send("confirm", prompt=prompt)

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

    def repeat(self, trial: int, reason: str = "") -> None:
        self._intervene("repeat", trial=trial, reason=reason)

    def void(self, trial: int, reason: str = "", session: str = "") -> None:
        """In the running session or, afterwards, in one that is named by its run or its observer."""
        self._intervene("void", trial=trial, reason=reason, session=session)

    def note(self, text: str, session: str = "") -> None:
        self._intervene("note", text=text, session=session)

    def _intervene(self, command: str, **arguments: Any) -> None:
        if arguments.get("session"):
            self._line.wake()
        if self.status()["state"] == "stopped":
            raise InputError("No job is running, so nothing was recorded.")
        self._line.send(command, **arguments)

    # Ending.

    def stop(self) -> Stopped:
        """End the job, if there is one, and return once its lamps are dark."""
        state, self._manual_run, self._own_run = self.status(), "", ""
        if state["left_lit"]:
            return self.off()
        return Stopped(stopped=None) if state["state"] == "stopped" else cast(Stopped, self._line.send("stop"))

    def off(self) -> Darkened:
        """End any job, and darken every lamp."""
        self._manual_run = self._own_run = ""
        self._line.wake()
        return cast(Darkened, self._line.send("off"))

    def make_safe(self, run: str) -> bool:
        """After losing touch during a run. False if its daemon was only slow; else a new one has darkened the lamps."""
        self._line.wake()
        if (status := self.status())["run"] == run:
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
            self._line.send("shutdown")
        while self.status()["state"] != "stopped":
            time.sleep(0.02)


def _as_sent(wanted: Mapping[str, Any]) -> Json:
    """Files and illuminants are looked up here, since the daemon takes no path."""
    from ..light.targets import SHIFT
    from ..target_lists import named_target

    row = dict(wanted)
    row |= {f"{SHIFT}{hue}": shift for hue, shift in row.pop("chroma_shifts", {}).items()}
    return named_target(row, "target")[1].model_dump(mode="json", exclude_unset=True)
