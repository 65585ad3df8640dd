"""The observers so far, their reliability, and the latest fit."""

from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable

from ..errors import InputError
from ..messages import status_text
from ..records.study_status import SessionStatus, StudyStatus
from .connected_app import ConnectedPane
from .dialogs import WHOLE_SHOWING, Field, Form, parse_whole_number, scope_fields
from .widgets import Plain


class ObserversPane(ConnectedPane):
    """The Observers page. Its table has the newest session first."""

    TITLE = "Observers"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("v", "void", "Void an answer"),
        Binding("u", "unvoid", "Undo a void"),
        Binding("n", "note", "Note"),
        Binding("w", "withdraw", "Withdraw"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._drawn: StudyStatus | None = None
        self._sessions: list[SessionStatus] = []
        """In the order of the table's rows."""

    def compose(self) -> ComposeResult:
        """Lay out the table of sessions above the fit."""
        table = DataTable[Text](id="sessions", classes="first", cursor_type="row")
        table.add_columns("Observer", "Visit", "Started", "Answers", "State")
        yield table
        yield Plain(id="fit")

    def redraw(self) -> None:
        if self.app.overview is not self._drawn:
            self._fill_table(self.app.overview)
        self.plain("fit").show(*self._fit_lines())

    def _fill_table(self, overview: StudyStatus | None) -> None:
        """List the sessions anew, and keep the cursor on the one that it was on."""
        chosen_run = self._chosen().run if self._sessions else ""
        running = self.app.live.status["run"] if self.app.live.job else None
        self._drawn = overview
        self._sessions = overview.sessions[::-1] if overview else []
        runs = [session.run for session in self._sessions]
        table = self.query_one(DataTable)
        table.clear()
        table.add_rows(_session_row(session, running) for session in self._sessions)
        table.move_cursor(row=runs.index(chosen_run) if chosen_run in runs else 0)
        self.refresh_bindings()

    def _fit_lines(self) -> list[str]:
        overview = self.app.overview
        status = self.app.live.status
        lines = list(status_text.fit_text(overview.fit)) if overview and overview.fit else ["There is no fit yet."]
        if status.get("refitting"):
            lines.append("Refitting...")
        if status.get("fit") and "error" in status["fit"]:
            lines.append(f"The latest refit failed: {status['fit']['error']}")
        return lines

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        return bool(self._sessions) and not self.app.live.job

    def _chosen(self) -> SessionStatus:
        return self._sessions[self.query_one(DataTable).cursor_row]

    def _trial_fields(self) -> list[Field]:
        assert self._drawn is not None
        return [Field("Trial"), Field("Reason"), *scope_fields(len(self._drawn.setup.study.questions))]

    def action_void(self) -> None:
        """Ask which answer of the chosen session to leave out of the analysis."""
        app = self.app
        run = self._chosen().run

        async def void(trial: str, reason: str, scope: str = "") -> None:
            whole = scope == WHOLE_SHOWING
            await app.ask(app.client.void, parse_whole_number(trial, "The trial"), reason, run, whole=whole)
            app.say(f"{_trials_text(trial, whole)} of {run} is void.")

        app.push_screen(Form(f"Void an answer of {run}.", self._trial_fields(), void))

    def action_unvoid(self) -> None:
        """Ask which voided answer of the chosen session to count again."""
        app = self.app
        run = self._chosen().run

        async def unvoid(trial: str, reason: str, scope: str = "") -> None:
            whole = scope == WHOLE_SHOWING
            await app.ask(app.client.unvoid, parse_whole_number(trial, "The trial"), reason, run, whole=whole)
            app.say(f"{_trials_text(trial, whole)} of {run} is restored.")

        app.push_screen(Form(f"Undo a void in {run}.", self._trial_fields(), unvoid))

    def action_note(self) -> None:
        """Ask for a note to add to the chosen session."""
        app = self.app
        run = self._chosen().run
        app.push_screen(
            Form(f"Add a note to {run}.", [Field("Note")], lambda text: app.ask(app.client.note, text, run))
        )

    def action_withdraw(self) -> None:
        """Delete all of the chosen session's observer, once their ID is typed."""
        app = self.app
        observer = self._chosen().observer

        async def withdraw(typed: str) -> None:
            """Check the ID, withdraw the observer, and say what is left to delete."""
            if typed.strip() != observer:
                raise InputError(f"That is not {observer}. Nothing was deleted.")
            done = await app.run_command("withdraw", "--yes", "--", observer)
            yours = ", ".join([*done["remaining"], "exports, and copies outside the study's folder"])
            app.say(f"Deleted {', '.join(done['deleted'])}. These are yours to delete: {yours}.")

        title = f"Withdraw {observer}? All their sessions are deleted for good."
        app.push_screen(Form(title, [Field("Type the ID to confirm")], withdraw))


def _trials_text(trial: str, whole: bool) -> str:
    return f"The showing of trial {trial}" if whole else f"Trial {trial}"


def _session_row(session: SessionStatus, running: str | None) -> list[Text]:
    """Make a session's cells. `running` is the run that is under way, if any."""
    if session.run == running:
        state = "running"
    elif session.is_done:
        state = "done"
    else:
        state = "unfinished"
    if session.simulated_observer:
        state += ", simulated observer"
    visit = str(session.visit or "pilot")
    started = f"{session.started.astimezone():%Y-%m-%d %H:%M}"
    ratings = f"{session.ratings} of {session.trials}"
    return [Text(cell) for cell in (session.observer, visit, started, ratings, state)]
