"""What is done and what comes next. Each line starts its step."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..errors import InputError
from ..messages import status_text
from ..messages.replies import Json
from ..records.runfolder import same_observer
from ..records.study_status import SessionStatus, Stage, StudyStatus
from ..samples.names import series
from .dialogs import Field, Form, YesNoDialog, number, whole
from .widgets import Options, Pane, Plain

_TITLES = {
    "check": "Check",
    "samples": "Add samples",
    "tray": "Resume",
    "calibrate": "Calibrate",
    "design": "Design lights",
    "tune": "Tune",
    "run": "Run an observer",
    "resume": "Resume",
    "report": "Fit and report",
    "sweep": "Sweep",
}
_REDOING = {
    "calibrate": "Calibrate again? The lights must then be tuned again.",
    "design": "Design the lights again? They must then be tuned again.",
    "tune": "Tune the lights again?",
}
_KINDS = {"first visit": {}, "new visit": {"new_visit": True}, "pilot": {"pilot": True}}
_DETAIL_WIDTH = 59
_WHO = ("a person", "a simulated observer")


class StudyPane(Pane):
    TITLE = "Study"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start this step", priority=True),
        Binding("pagedown", "scroll(1)", "More", priority=True),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
    ]
    problem = ""
    _drawn: StudyStatus | None = None
    _sound = ""

    def compose(self) -> ComposeResult:
        yield Options(id="steps", classes="first")
        with VerticalScroll(can_focus=False):
            yield Plain(id="problem", classes="warning")
            yield Plain(id="instruments")
            yield Plain(id="about", classes="quiet")

    def redraw(self) -> None:
        overview, steps = self.app.overview, self.query_one(OptionList)
        if overview is not self._drawn:
            self._drawn, stages = overview, overview.stages if overview else []
            upcoming = next((stage for stage in stages if stage.is_due), None)
            steps.set_options(Option(_line(stage, stage is upcoming)) for stage in stages)
            steps.highlighted = stages.index(upcoming) if upcoming else 0 if stages else None
        # Only a stage that has gone stale has more to say than its line holds.
        stale = [stage.detail for stage in overview.stages if len(_detail(stage)) > _DETAIL_WIDTH] if overview else []
        self.plain("problem").show(*filter(None, [self.problem, *stale]))
        health = self.app.live.status.get("instruments", {})
        self.plain("instruments").show(
            *(f"{'✓' if each['ok'] else '✗ FAULT'} {name}: {each['text']}" for name, each in sorted(health.items())),
            *filter(None, [self._sound]),
        )
        outlook = status_text.forecast_text(overview.forecast) if overview else []
        self.plain("about").show("", *(self.app.outcome or outlook))

    def action_start(self) -> None:
        steps = self.query_one(OptionList)
        steps.call_later(steps.action_select)  # after any arrow that is still on its way there

    def action_scroll(self, way: int) -> None:
        details = self.query_one(VerticalScroll)
        details.scroll_relative(y=way * details.size.height, animate=False)

    async def check(self) -> None:
        result = await self.app.ask(self.app.client.check)
        problem, self.app.outcome = result.get("sound_problem"), []
        self._sound = "" if problem is None else f"✗ NO SOUND: {problem}" if problem else "✓ sound"

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        assert self._drawn is not None
        app, stage = self.app, self._drawn.stages[event.option_index]
        if stage.name == "check":
            app.attempt(self.check())
        elif stage.name == "report":
            app.attempt(self._report())
        elif app.live.job:
            app.say(f"Another job is running. Wait for it, or press {'o' if app.live.job == 'manual' else 'x'}.")
        elif stage.name == "run":
            self._new_session(self._drawn)
        elif stage.name == "resume":
            self.resume(stage.session)
        elif stage.name == "tray":
            app.attempt(app.ask(app.client.start, "samples", resume=True))
        elif stage.name == "samples":
            fields = [Field("Names, with commas"), Field("Spots on each", "1"), Field("Or a file to import")]
            app.push_screen(
                Form("Measure samples, or import them. cyan-01..70 is a series.", fields, self._add_samples)
            )
        elif stage.name == "sweep":
            kinds = ("as in study.toml", "ramps", "drives", "targets", "list", "random", "time")
            app.push_screen(Form("Sweep", [Field("Kind", choices=kinds)], partial(self._sweep, kinds[0])))
        elif stage.is_done:
            app.confirm(_REDOING[stage.name], self._starter(stage.name))
        else:
            app.attempt(self._starter(stage.name)())

    def _starter(self, job: str) -> Callable[[], Awaitable[str]]:
        return lambda: self.app.ask(self.app.client.start, job)

    async def _sweep(self, usual: str, kind: str) -> None:
        await self.app.ask(self.app.client.start, "sweep", kind=None if kind == usual else kind)

    async def _add_samples(self, names: str, spots: str, file: str) -> None:
        app, words = self.app, [word for each in names.split(",") if (word := each.strip())]
        if bool(words) == bool(file := file.strip().strip('"')):
            raise InputError("Give either names to measure, or a file to import.")
        if file:
            result = await app.command("samples import", "--", file)
            app.outcome = ["Samples: {added:,} added, {unchanged:,} unchanged.".format(**result), *result["notes"]]
        else:
            listed = [name for word in words for name in (series(word) if ".." in word else [word])]
            await app.ask(app.client.start, "samples", names=listed, spots=whole(spots, "The number of spots"))

    async def _report(self) -> None:
        self.app.say("Fitting and drawing...")
        path = (await self.app.command("report"))["report"]
        self.app.outcome = [f"Report: {path}"]
        self.app.say("")
        if not self.app.live.job:  # a white page has no place in a dim room
            self.app.push_screen(
                YesNoDialog("Open the report in a browser?", lambda: self.app.open_url(Path(path).as_uri()))
            )

    def resume(self, session: SessionStatus | None) -> None:
        """A session or, with none, the sweep."""
        options: Json = {"observer": session.observer, "simulate": session.simulated_observer} if session else {}
        self.app.attempt(self.app.ask(self.app.client.start, "run" if session else "sweep", resume=True, **options))

    def _new_session(self, overview: StudyStatus) -> None:
        screening, simulated = overview.setup.study.screening, overview.setup.rig.simulated
        fields = [Field("Observer's ID", _next_id(overview.sessions)), Field("Session", choices=[*_KINDS])]
        fields += [Field("Answered by", choices=_WHO), Field("Speed, times real time")] * simulated
        fields += [Field(name, choices=choices and ["", *choices]) for name, choices in screening.items()]

        async def start(observer: str, kind: str, *rest: str) -> None:
            (who, speed), answers = rest[:2] if simulated else (_WHO[0], ""), rest[2 * simulated :]
            options = _KINDS[kind] | {"screening": dict(zip(screening, answers, strict=True))}
            try:
                await self.app.ask(
                    self.app.client.start,
                    "run",
                    observer=observer.strip(),
                    simulate=who == _WHO[1],
                    speed=number(speed, "The speed"),
                    **options,
                )
            except InputError as error:
                raise InputError(str(error).replace("--new-visit", 'the session "new visit"')) from error

        self.app.push_screen(
            Form(
                "Run an observer. Use a pseudonym, never a name." + " Screening is optional." * bool(screening),
                fields,
                start,
            )
        )


def _line(stage: Stage, is_next: bool) -> Text:
    mark = "▶" if is_next else "✓" if stage.is_done else " "
    return Text.assemble(f"{mark} {_TITLES[stage.name]:<17}", (_detail(stage), "#6c6c6c"))


def _detail(stage: Stage) -> str:
    return status_text.printable(stage.detail.removesuffix(f" Run `labctl {stage.name}`."))


def _next_id(sessions: list[SessionStatus]) -> str:
    """The last ID's successor that is free."""
    visits = [session.observer for session in sessions if session.visit]
    stem, digits = found.groups() if visits and (found := re.fullmatch(r"(.*?)(\d+)", visits[-1])) else ("P", "00")
    ids = (f"{stem}{int(digits) + by:0{len(digits)}}" for by in range(1, len(visits) + 2))
    return next(each for each in ids if not any(same_observer(each, taken) for taken in visits))
