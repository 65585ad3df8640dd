"""What is done and what comes next. Each line starts its step."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..errors import InputError
from ..messages import status_text
from ..records.runfolder import same_observer
from ..records.study_status import SessionStatus, Stage, StudyStatus
from ..samples.names import series
from .connected_app import ConnectedPane
from .dialogs import Field, Form, YesNoDialog, parse_number, parse_whole_number
from .widgets import Options, Plain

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
_REDO_QUESTIONS = {
    "calibrate": "Calibrate again? The lights must then be tuned again.",
    "design": "Design the lights again? They must then be tuned again.",
    "tune": "Tune the lights again?",
}
_SESSION_OPTIONS = {"first visit": {}, "new visit": {"new_visit": True}, "pilot": {"pilot": True}}
_PERSON = "a person"
_SIMULATED_OBSERVER = "a simulated observer"
_STUDYS_SWEEP = "as in study.toml"
_SWEEP_KINDS = (_STUDYS_SWEEP, "ramps", "drives", "targets", "list", "random", "time")
_DETAIL_WIDTH = 59


class StudyPane(ConnectedPane):
    """The Study page."""

    TITLE = "Study"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start this step", priority=True),
        Binding("pagedown", "scroll(1)", "More", priority=True),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.problem = ""
        """Why the study's files cannot be read, if they cannot."""
        self._drawn: StudyStatus | None = None
        self._sound_line = ""

    def compose(self) -> ComposeResult:
        """Lay out the steps above the details, which scroll."""
        yield Options(id="steps", classes="first")
        with VerticalScroll(can_focus=False):
            yield Plain(id="problem", classes="warning")
            yield Plain(id="instruments")
            yield Plain(id="about", classes="quiet")

    # Drawing

    def redraw(self) -> None:
        """Show the steps, any problems, the instruments, and the latest result or else a session's forecast."""
        overview = self.app.overview
        stages = overview.stages if overview else []
        if overview is not self._drawn:
            self._drawn = overview
            self._list_steps(stages)
        self.plain("problem").show(*self._problem_lines(stages))
        self.plain("instruments").show(*self._instrument_lines())
        forecast = status_text.forecast_text(overview.forecast) if overview else []
        self.plain("about").show("", *(self.app.outcome or forecast))

    def _list_steps(self, stages: Sequence[Stage]) -> None:
        """List the steps, and highlight the first that is due."""
        steps = self.query_one(OptionList)
        upcoming = next((stage for stage in stages if stage.is_due), None)
        steps.set_options(Option(_step_line(stage, stage is upcoming)) for stage in stages)
        if upcoming:
            steps.highlighted = stages.index(upcoming)
        else:
            steps.highlighted = 0 if stages else None

    def _problem_lines(self, stages: Sequence[Stage]) -> list[str]:
        lines = [self.problem] if self.problem else []
        # Only a stage that has gone stale has more to say than its line holds.
        return lines + [stage.detail for stage in stages if len(_short_detail(stage)) > _DETAIL_WIDTH]

    def _instrument_lines(self) -> list[str]:
        lines = []
        for name, health in sorted(self.app.live.status.get("instruments", {}).items()):
            mark = "✓" if health["ok"] else "✗ FAULT"
            lines.append(f"{mark} {name}: {health['text']}")
        if self._sound_line:
            lines.append(self._sound_line)
        return lines

    def action_scroll(self, direction: int) -> None:
        details = self.query_one(VerticalScroll)
        details.scroll_relative(y=direction * details.size.height, animate=False)

    # Starting a step

    def action_start(self) -> None:
        steps = self.query_one(OptionList)
        steps.call_later(steps.action_select)  # after any arrow that is still on its way there

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Start the chosen step. Only the check and the report can be had while a job runs."""
        assert self._drawn is not None
        stage = self._drawn.stages[event.option_index]
        if stage.name == "check":
            self.app.attempt(self.check())
        elif stage.name == "report":
            self.app.attempt(self._report())
        elif self.app.live.job:
            ending_key = "o" if self.app.live.job == "manual" else "x"
            self.app.say(f"Another job is running. Wait for it, or press {ending_key}.")
        else:
            self._start_stage(stage, self._drawn)

    def _start_stage(self, stage: Stage, overview: StudyStatus) -> None:
        """Start a step's job, after asking for its options, or whether to do it again."""
        if stage.name == "run":
            self._ask_for_session(overview)
        elif stage.name == "resume":
            self.app.attempt(self._resume(stage.session))
        elif stage.name == "tray":
            self.app.attempt(self._start_job("samples", resume=True))
        elif stage.name == "samples":
            title = "Measure samples, or import them. cyan-01..70 is a series."
            fields = [Field("Names, with commas"), Field("Spots on each", "1"), Field("Or a file to import")]
            self.app.push_screen(Form(title, fields, self._add_samples))
        elif stage.name == "sweep":
            self.app.push_screen(Form("Sweep", [Field("Kind", choices=_SWEEP_KINDS)], self._sweep))
        elif stage.is_done:
            self.app.confirm(_REDO_QUESTIONS[stage.name], lambda: self._start_job(stage.name))
        else:
            self.app.attempt(self._start_job(stage.name))

    async def _start_job(self, job: str, **options: Any) -> None:
        await self.app.ask(self.app.client.start, job, **options)

    async def check(self) -> None:
        """Have the daemon check the study and the rig, and note whether there is sound."""
        result = await self.app.ask(self.app.client.check)
        self.app.outcome = []
        sound_problem = result.get("sound_problem")
        if sound_problem is None:
            self._sound_line = ""
        elif sound_problem:
            self._sound_line = f"✗ NO SOUND: {sound_problem}"
        else:
            self._sound_line = "✓ sound"

    async def _sweep(self, kind: str) -> None:
        await self._start_job("sweep", kind=None if kind == _STUDYS_SWEEP else kind)

    async def _add_samples(self, names: str, spots: str, file: str) -> None:
        """Measure the samples that are named, or import a file's."""
        words = [word.strip() for word in names.split(",") if word.strip()]
        file = file.strip().strip('"')
        if bool(words) == bool(file):
            raise InputError("Give either names to measure, or a file to import.")
        if file:
            result = await self.app.run_command("samples import", "--", file)
            counts = f"Samples: {result['added']:,} added, {result['unchanged']:,} unchanged."
            self.app.outcome = [counts, *result["notes"]]
            return
        listed: list[str] = []
        for word in words:
            listed += series(word) if ".." in word else [word]
        await self._start_job("samples", names=listed, spots=parse_whole_number(spots, "The number of spots"))

    async def _report(self) -> None:
        """Write the report, and offer to open it."""
        self.app.say("Fitting and drawing...")
        result = await self.app.run_command("report")
        self.app.outcome = [f"Report: {result['report']}"]
        self.app.say("")
        if not self.app.live.job:  # a white page has no place in a dim room
            path = Path(result["report"])
            self.app.push_screen(YesNoDialog("Open the report in a browser?", lambda: self.app.open_url(path.as_uri())))

    async def _resume(self, session: SessionStatus | None) -> None:
        """Resume a session or, with none, the sweep."""
        if session:
            await self._start_job("run", resume=True, observer=session.observer, simulate=session.simulated_observer)
        else:
            await self._start_job("sweep", resume=True)

    def _ask_for_session(self, overview: StudyStatus) -> None:
        """Open the form for a new session. On a simulated rig it also asks who answers, and how fast."""
        screening = overview.setup.study.screening
        is_simulated = overview.setup.rig.simulated
        title = "Run an observer. Use a pseudonym, never a name."
        if screening:
            title += " Screening is optional."
        fields = [Field("Observer's ID", _next_id(overview.sessions)), Field("Session", choices=list(_SESSION_OPTIONS))]
        if is_simulated:
            fields += [Field("Answered by", choices=(_PERSON, _SIMULATED_OBSERVER)), Field("Speed, times real time")]
        for name, choices in screening.items():
            fields.append(Field(name, choices=["", *choices] if choices else ()))

        async def start(observer: str, kind: str, *answers: str) -> None:
            """Start the session from the texts of the fields."""
            answered_by = _PERSON
            speed = ""
            if is_simulated:
                answered_by, speed = answers[:2]
                answers = answers[2:]
            try:
                await self._start_job(
                    "run",
                    observer=observer.strip(),
                    simulate=answered_by == _SIMULATED_OBSERVER,
                    speed=parse_number(speed, "The speed"),
                    **_SESSION_OPTIONS[kind],
                    screening=dict(zip(screening, answers, strict=True)),
                )
            except InputError as error:
                raise InputError(str(error).replace("--new-visit", 'the session "new visit"')) from error

        self.app.push_screen(Form(title, fields, start))


def _step_line(stage: Stage, is_next: bool) -> Text:
    if is_next:
        mark = "▶"
    elif stage.is_done:
        mark = "✓"
    else:
        mark = " "
    return Text.assemble(f"{mark} {_TITLES[stage.name]:<17}", (_short_detail(stage), "#6c6c6c"))


def _short_detail(stage: Stage) -> str:
    return status_text.printable(stage.detail.removesuffix(f" Run `labctl {stage.name}`."))


def _next_id(sessions: list[SessionStatus]) -> str:
    """Suggest the first ID after the last observer's that is free. Pilots do not count."""
    taken = [session.observer for session in sessions if session.visit]
    numbered = re.fullmatch(r"(.*?)(\d+)", taken[-1]) if taken else None
    stem, digits = numbered.groups() if numbered else ("P", "00")
    number = int(digits)
    while True:
        number += 1
        candidate = f"{stem}{number:0{len(digits)}}"
        if not any(same_observer(candidate, observer) for observer in taken):
            return candidate
