"""The running session, and what the operator may do to it. It names no condition unless asked."""

import asyncio
import math
from datetime import datetime, timedelta
from time import monotonic
from typing import Any, ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Digits, Static

from ..errors import LabError
from ..messages.cues import CUES
from ..messages.replies import Json
from ..messages.status_text import scale_text
from .dialogs import Field, Form, PadCode, whole
from .keys import ENTERS, Rating, Rejection, TypedRating
from .live import LiveRun
from .widgets import Pane, Plain, bar

_EYES_OPEN = ("view", "rate", "preview")
_SOURCE = "keyboard"
_EXTENTS = ("this trial's", "all of that showing")


class SessionPane(Pane, can_focus=True):
    TITLE = "Session"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "amend(True)", "Repeat"),
        Binding("v", "amend(False)", "Void"),
        Binding("n", "note", "Note"),
        Binding("d", "pad", "Pad"),
        Binding("c", "unblind", "Condition"),
        Binding("s", "sound", "Sound"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._entry, self._in_turn = TypedRating(), asyncio.Lock()
        self._colours: dict[str, list[str]] = {}
        self._coloured = self._painted = object()

    def compose(self) -> ComposeResult:
        yield Plain(id="who")
        with Horizontal(id="clock"):
            yield Digits(id="countdown")
            yield Plain(id="phase")
        yield Static(id="swatches")
        yield from (Plain(id="scale"), Plain(id="entry"), Plain(id="log", classes="quiet"), Plain(id="tally"))

    def redraw(self) -> None:
        live, run, phase = self.app.live, self.app.live.run, self.app.live.phase
        is_on = live.is_current and run.is_session
        self.plain("who").show(self._who(run) if is_on else "No session is running. Start one on the Study page.")
        left_s = max(live.phase_left_s(phase), 0) if phase else 0
        is_timed = phase and not phase["self_paced"]
        digits, countdown = (
            "{}:{:02}".format(*divmod(math.ceil(left_s), 60)) if is_timed else "",
            self.query_one(Digits),
        )
        if countdown.value != digits:
            countdown.update(digits)
        if phase:
            share = left_s * live.status["speed"] / (phase["duration_s"] or 1)
            title = f"{phase['phase'].replace('_', '-').upper()}  {CUES.get(phase['cue'], '')}"
            self.plain("phase").show(
                title, bar(share, 40) if is_timed else "At the observer's pace", self._place(run, phase)
            )
        else:
            idle = {"waiting": "Waiting for you", "paused": "PAUSED"}.get(live.status["state"], "Checking the light")
            self.plain("phase").show(idle if is_on else "")
        self._paint(run, phase)
        window = live.window
        scale = phase["scale"] if phase else ""
        asks = live.has_observer and phase and (scale or not run.started["study"]["scales"])
        self.plain("scale").show(scale_text(run.started["study"], scale) if asks else "")
        if window and window.trial in run.ratings:
            self.plain("entry").show(f"Stored {run.ratings[window.trial]:g}")
        else:
            self.plain("entry").show(f"> {self._entry.text}▁" if window else " " * live.has_observer)
        log = self.plain("log")
        log.show(*([*run.log][-max(log.size.height, 1) :] if run.is_session else []), " " * (not run.log))
        self.plain("tally").show(*(self._tally(run) if is_on else []))

    def _who(self, run: LiveRun) -> str:
        visit, progress = run.latest["scheduled"]["visit"], run.latest.get("progress")
        parts = [run.started["observer"], f"visit {visit}" if visit else "PILOT"]
        parts += ["simulated observer"] * run.started["simulated_observer"]
        if progress and progress["remaining_s"]:
            # While the session waits, its end recedes.
            waits = self.app.live.phase is None
            left_s = self.app.live.seconds_until(progress["time_s"] + progress["remaining_s"])
            left_s = max(left_s, progress["remaining_s"] / self.app.live.status["speed"] * waits)
            parts.append(f"ends about {datetime.now().astimezone() + timedelta(seconds=left_s):%H:%M}")
        return " · ".join(parts)

    def _place(self, run: LiveRun, phase: Json) -> str:
        if phase["step"] < 0 or not ((step := run.steps[phase["step"]])["exhibit"] or step["trial"]):
            return ""
        blocks = max(each["block"] for each in run.steps)
        parts = [step["exhibit"]] * bool(step["exhibit"])
        parts += [f"block {step['block']} of {blocks}" if step["block"] else "practice"] * bool(step["trial"])
        if step["trial"]:
            trials = [trial for index in run.order if (trial := run.steps[index]["trial"])]
            place = trials.index(step["trial"]) + 1
            parts.append(f"trial {step['trial']}{f', number {place}' * (place != step['trial'])} of {len(trials)}")
        return " · ".join(parts)

    def _tally(self, run: LiveRun) -> list[str]:
        live, sound = self.app.live, run.latest.get("sound_checked")
        parts = [f"{len(run.ratings.keys() - run.voided)} stored", f"{run.missed} missed", f"{run.late} late"]
        parts += ["NO SOUND" if sound["problem"] else "sound on"] if sound else []
        parts += [f"pad {live.status['pad']}"] if live.status["pad"] else []
        if "stimuli" in run.latest:
            index = run.latest.get("shown", {"step": -1})["step"]
            return [" · ".join([*parts, run.steps[index]["condition"]] if index >= 0 and not live.is_blind else parts)]
        if live.is_blind or not (shown := run.latest.get("shown")):
            return [" · ".join([*parts, "condition hidden"])]
        lights = [" cabinet: ".join(each.split("/")[1:]) for each in sorted(shown["measurements"].values())]
        return ["; ".join(reversed(lights)), " · ".join(parts)]

    def _paint(self, run: LiveRun, phase: Json | None) -> None:
        """A simulated rig lights nothing, so someone rehearsing on it sees its cabinets here."""
        if "stimuli" in run.latest:
            return self._paint_samples(run, phase)
        swatches, lights = self.query_one("#swatches", Static), run.latest.get("lights")
        swatches.display = bool(self.app.live.has_observer and run.started["stamp"]["simulated"] and phase and lights)
        if lights and self.app.live.has_observer and run.started["stamp"]["simulated"] and lights is not self._coloured:
            self._coloured = lights
            self._find_colours(lights["lights"])
        shown = run.latest.get("shown") if phase and phase["phase"] in _EYES_OPEN else None
        pair = [self._colours.get(shown["measurements"][name]) if shown else None for name in ("test", "reference")]
        if pair != self._painted:
            self._painted = pair
            swatches.update(_cabinets(pair))
        return None

    def _paint_samples(self, run: LiveRun, phase: Json | None) -> None:
        swatches, pinned, colours = self.query_one("#swatches", Static), run.latest["stimuli"], []
        is_imagined = run.started["stamp"]["simulated"] and run.started["study"]["stimuli"]["shown_as"] == "sample"
        swatches.display = bool(self.app.live.has_observer and is_imagined and phase)
        if swatches.display and phase and phase["phase"] in _EYES_OPEN:
            step, by_name = run.steps[phase["step"]], {each["name"]: each["srgb"] for each in pinned["samples"]}
            colours = [by_name[name] for name in pinned["conditions"][step["condition"]]][
                :: -1 if step["swapped"] else 1
            ]
        if colours != self._painted:
            self._painted = colours
            row = Text.assemble("\n", *((" " * 18, f"on {colour}") for colour in colours))
            swatches.update(Text.assemble(("Simulated test cabinet", "#626262"), *[row] * 4))

    @work(exclusive=True, group="colours")
    async def _find_colours(self, lights: list[Json]) -> None:
        from ..light.surfaces import swatches

        def find() -> dict[str, list[str]]:
            return {light["measurement_id"]: swatches(light["irradiance"]) for light in lights}

        self._colours = await asyncio.to_thread(find)

    # The observer's keys

    def type(self, key: str, now_s: float, is_held: bool) -> None:
        self.expire_entry()
        self._send(self._entry.press(key, now_s, self.app.live.window, is_held))
        self.redraw()

    def lose(self, key: str, now_s: float) -> None:
        """It went to a form. In a rating window, Enter there was most likely the observer's."""
        self._entry.lose(key, now_s)
        if self.app.live.window and key in ENTERS:
            self._send(Rejection("Enter", "a dialog had the keyboard"))

    def expire_entry(self) -> None:
        self._send(self._entry.expire(monotonic(), self.app.live.window))

    def _send(self, outcome: Rating | Rejection | None) -> None:
        if outcome and self.app.live.has_observer:
            self._deliver(outcome, self.app.live.run.latest.get("phase", {}).get("trial", 0))

    @work
    async def _deliver(self, outcome: Rating | Rejection, trial: int) -> None:
        client = self.app.client
        try:
            if isinstance(outcome, Rating):
                async with self._in_turn:  # of two for one trial, the first must count
                    await asyncio.to_thread(client.answer, outcome.trial, outcome.value, _SOURCE)
            else:
                await asyncio.to_thread(client.reject, trial, outcome.entry, outcome.reason, _SOURCE)
        except LabError as error:
            if not str(error).startswith("Not counted"):  # the log has that
                self.app.say(str(error))

    # The operator's

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        live = self.app.live
        can_sound = live.has_observer and bool(live.status["prompt"]) and live.run.started["study"]["session"]["voice"]
        return live.job == "run" and {"pad": live.has_observer, "sound": can_sound}.get(action, True)

    def action_sound(self) -> None:
        self.app.attempt(self.app.ask(self.app.client.sound_check))

    def action_amend(self, repeat: bool) -> None:
        app, call = self.app, self.app.client.repeat if repeat else self.app.client.void
        title, run = "Void a trial's answer" + ", and show the trial again" * repeat + ".", app.live.run
        if trial := run.last_trial:
            title += f" The last to end was {trial}, " + (
                f"rated {run.ratings[trial]:g}." if trial in run.ratings else "missed."
            )
        title += " To start the trial on show again, pause instead." * repeat
        fields = [Field("Reason"), Field("Trial", str(trial or ""))]
        fields += [Field("Scales", choices=_EXTENTS)] * ("stimuli" in run.latest)

        async def amend(reason: str, trial: str, extent: str = "") -> None:
            await app.ask(call, whole(trial, "The trial"), reason, whole=extent == _EXTENTS[1])

        self._open(title, fields, amend)

    def action_note(self) -> None:
        self._open("Add a note to the record.", [Field("Note")], lambda text: self.app.ask(self.app.client.note, text))

    def _open(self, title: str, fields: list[Field], submit: Any) -> None:
        is_shared = self.app.live.has_observer and self.app.live.status["state"] == "running"
        aside = "\nThis keyboard takes no rating meanwhile." * is_shared
        self.app.push_screen(Form(title + aside, fields, submit, takes_enter=not is_shared))

    def action_pad(self) -> None:
        self.app.push_screen(PadCode(lambda host: self.app.ask(self.app.client.pad, host)))

    def action_unblind(self) -> None:
        async def unblind() -> None:
            await self.app.ask(self.app.client.note, "The operator chose to see the conditions.")
            self.app.live.unblinded = True

        if self.app.live.unblinded:
            self.app.live.unblinded = False
        else:
            self.app.confirm("Show the conditions? The record will say that you saw them.", unblind)


def _cabinets(pair: list[list[str] | None]) -> Text:
    text = Text(f"{'Simulated test cabinet':<40}Simulated reference cabinet", "#626262", no_wrap=True)
    for row in (0, 0, 1, 1):
        text.append("\n")
        for colours in pair:
            for colour in colours[6 * row : 6 * row + 6] if colours else ["#0c0c0c"] * 6:
                text.append(" " * 6, f"on {colour}")
            text.append(" " * 4 * (colours is pair[0]))
    return text
