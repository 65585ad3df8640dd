"""The observers so far, their reliability, and the latest fit."""

from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable

from ..errors import InputError
from ..messages import status_text
from ..records.study_status import SessionStatus, StudyStatus
from .dialogs import Field, Form, whole
from .widgets import Pane, Plain


class ObserversPane(Pane):
    TITLE = "Observers"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("v", "void", "Void an answer"),
        Binding("u", "unvoid", "Undo a void"),
        Binding("n", "note", "Note"),
        Binding("w", "withdraw", "Withdraw"),
    ]
    _drawn: StudyStatus | None = None

    def compose(self) -> ComposeResult:
        table = DataTable[Text](id="sessions", classes="first", cursor_type="row")
        table.add_columns("Observer", "Visit", "Started", "Ratings", "State")
        yield table
        yield Plain(id="fit")

    def redraw(self) -> None:
        overview, status, table = self.app.overview, self.app.live.status, self.query_one(DataTable)
        if overview is not self._drawn:
            chosen, self._drawn = self._chosen().run if self._drawn and self._drawn.sessions else "", overview
            running = status["run"] if self.app.live.job else None
            sessions = overview.sessions[::-1] if overview else []
            table.clear().add_rows(_row(each, running) for each in sessions)
            table.move_cursor(row=next((row for row, each in enumerate(sessions) if each.run == chosen), 0))
            self.refresh_bindings()
        lines = [*status_text.fit_text(overview.fit)] if overview and overview.fit else ["There is no fit yet."]
        lines += ["Refitting..."] * bool(status.get("refitting"))
        lines += [f"The latest refit failed: {status['fit']['error']}"] if "error" in (status.get("fit") or {}) else []
        self.plain("fit").show(*lines)

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        return bool(self._drawn and self._drawn.sessions and not self.app.live.job)

    def _chosen(self) -> SessionStatus:
        assert self._drawn is not None
        return self._drawn.sessions[-1 - self.query_one(DataTable).cursor_row]

    def action_void(self) -> None:
        app, run = self.app, self._chosen().run

        async def void(trial: str, reason: str) -> None:
            await app.ask(app.client.void, whole(trial, "The trial"), reason, run)
            app.say(f"The answer to trial {trial} of {run} is void.")

        app.push_screen(Form(f"Void an answer of {run}.", [Field("Trial"), Field("Reason")], void))

    def action_unvoid(self) -> None:
        app, run = self.app, self._chosen().run

        async def unvoid(trial: str, reason: str) -> None:
            await app.ask(app.client.unvoid, whole(trial, "The trial"), reason, run)
            app.say(f"Trial {trial} of {run} is restored.")

        app.push_screen(Form(f"Undo a void in {run}.", [Field("Trial"), Field("Reason")], unvoid))

    def action_note(self) -> None:
        app, run = self.app, self._chosen().run
        app.push_screen(
            Form(f"Add a note to {run}.", [Field("Note")], lambda text: app.ask(app.client.note, text, run))
        )

    def action_withdraw(self) -> None:
        app, observer = self.app, self._chosen().observer

        async def withdraw(typed: str) -> None:
            if typed.strip() != observer:
                raise InputError(f"That is not {observer}. Nothing was deleted.")
            done = await app.command("withdraw", "--yes", "--", observer)
            yours = ", ".join([*done["remaining"], "exports, and copies outside the study's folder"])
            app.say(f"Deleted {', '.join(done['deleted'])}. These are yours to delete: {yours}.")

        title = f"Withdraw {observer}? All their sessions are deleted for good."
        app.push_screen(Form(title, [Field("Type the ID to confirm")], withdraw))


def _row(session: SessionStatus, running: str | None) -> list[Text]:
    state = "running" if session.run == running else "done" if session.is_done else "unfinished"
    cells = [session.observer, session.visit or "pilot", f"{session.started.astimezone():%Y-%m-%d %H:%M}"]
    cells += [f"{session.ratings} of {session.trials}", state + ", simulated observer" * session.simulated_observer]
    return [Text(str(cell)) for cell in cells]
