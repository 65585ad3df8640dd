"""The frame around the panes: the link to the daemon, the prompt, and the keys that work everywhere."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar, ParamSpec, TypeVar

from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import ContentSwitcher, Footer, Tab, Tabs

from ..client import Client
from ..errors import LabError
from ..messages import result_text, status_text
from ..messages.replies import Json
from ..records.study_status import StudyStatus, read_study_status
from .dialogs import Form, YesNoDialog
from .keys import RATING_KEYS, HeldKeys
from .light_pane import LightPane
from .link import DaemonLink
from .live import Live
from .observers_pane import ObserversPane
from .session_pane import SessionPane
from .study_pane import StudyPane
from .widgets import DIM, Pane, Plain, bar

P = ParamSpec("P")
T = TypeVar("T")
PANES: dict[str, type[Pane]] = {
    "study": StudyPane,
    "session": SessionPane,
    "light": LightPane,
    "observers": ObserversPane,
}
_PANE_OF_JOB = {"run": "session", "manual": "light", "sweep": "light"}


class News(Message):
    """From the link's threads."""


class LabApp(App[None]):
    TITLE = "labctl"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "turn(1)", "Page", priority=True),
        Binding("shift+tab", "turn(-1)", show=False, priority=True),
        Binding("p", "pause", "Pause"),
        Binding("p", "go_on", "Go on"),
        Binding("x", "stop", "Stop"),
        Binding("o", "off", "Lamps off"),
        Binding("q", "leave", "Quit"),
        Binding("ctrl+c,ctrl+q", "leave", show=False, priority=True),
    ]

    def __init__(self, client: Client, *, leaves_with_job: bool = False) -> None:
        super().__init__()
        self.client, self.live = client, Live()
        self.overview: StudyStatus | None = None
        self.outcome: list[str] = []
        """Of the latest job or command, at length."""
        self._link, self._held = DaemonLink(client.study, lambda: self.post_message(News())), HeldKeys()
        self._leaves_with_job, self._observer_was_here = leaves_with_job, False
        self._followed = self._overview_key = self._ending = object()
        self._main, self._pages = self.get_default_screen(), [*PANES]
        self.register_theme(DIM)
        self.theme, self.animation_level = DIM.name, "none"

    def compose(self) -> ComposeResult:
        with Horizontal(id="top"):
            yield from (Plain(id="name"), Plain(id="mark"), Plain(id="state"))
        tabs = Tabs(*(Tab(pane.TITLE, id=f"to-{name}") for name, pane in PANES.items()))
        tabs.can_focus = False
        yield tabs
        yield ContentSwitcher(*(pane(id=name) for name, pane in PANES.items()), initial="study")
        yield Horizontal(Plain(id="swatch"), Plain(id="sample"), id="kept")
        yield from (Plain(id="progress"), Plain(id="message", classes="warning"), Plain(id="prompt"))
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._main = self.screen
        self._link.start()
        self.set_interval(0.1, self.on_news)
        self.attempt(self._connect())

    def on_unmount(self) -> None:
        self._link.close()

    async def _connect(self) -> None:
        if (await self.ask(self.client.status))["state"] in ("stopped", "idle") and not self._leaves_with_job:
            await self.query_one(StudyPane).check()

    # Talking to the daemon

    async def ask(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await asyncio.to_thread(call, *args, **kwargs)
        finally:
            self._link.poll_now()

    @work
    async def attempt(self, doing: Awaitable[object]) -> None:
        """In the background, with a refusal or failure shown."""
        self.say("")
        try:
            await doing
        except (LabError, OSError) as error:
            self.say(str(error))

    async def command(self, *arguments: str) -> Json:
        """For what needs no rig. In a process of its own, it cannot slow the observer's keys."""
        line = [
            sys.executable,
            "-P",
            "-m",
            "labctl",
            "-C",
            str(self.client.study),
            *arguments[0].split(),
            "--json",
            *arguments[1:],
        ]
        pipe, environment = asyncio.subprocess.PIPE, os.environ | {"PYTHONIOENCODING": "utf-8"}
        process = await asyncio.create_subprocess_exec(*line, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        output, errors = await process.communicate()
        self._overview_key = None
        if process.returncode:
            raise LabError(errors.decode(errors="replace").rpartition("Error: ")[2].strip())
        return dict(json.loads(output))

    def say(self, text: str) -> None:
        self._plain("message").show(text)

    # Following it

    def on_news(self) -> None:
        live, link, was_running = self.live, self._link, self.live.job and self.live.status["run"]
        if not self._main.query(Footer):  # on the way out
            return
        before = self._key_context()
        live.status, live.heard_at_s = link.heard
        while link.events:
            live.take(link.events.popleft())
        if live.status["state"] == "stopped" and was_running and "run_ended" not in live.run.latest:
            self.attempt(self._darken_after_crash(was_running))
        if live.job and (followed := (live.status["run"], live.run.started.get("number"))) != self._followed:
            self._followed, self.outcome = followed, []
            self.say("")
            self.show(_PANE_OF_JOB.get(live.job, self.pane.id or ""))
        if not live.job and (ended := live.run.latest.get("run_ended")) and ended is not self._ending:
            self._ending = ended
            self._on_end(ended)
        self._observer_was_here |= live.has_observer
        self._watch_folder()
        self._main.query_one(SessionPane).expire_entry()
        self._draw_frame()
        self.pane.redraw()
        if before != self._key_context():
            self.refresh_bindings()

    def _key_context(self) -> object:
        return self.live.job, self.live.status["state"], self.live.has_observer, self.live.status.get("pausing")

    async def _darken_after_crash(self, run: str) -> None:
        self.say("The daemon does not answer...")
        if not await self.ask(self.client.make_safe, run):
            return self.say("")
        self.show("study")
        return self.say("The daemon died. The lamps are dark now, and all that was stored is kept.")

    def _on_end(self, ended: Json) -> None:
        job = self.live.run.started["job"]
        self.outcome = [*result_text.job_text(job, ended["result"])] if ended["outcome"] == "done" else []
        if (
            message := ended["message"]
            or "\n".join(result_text.warnings(ended["result"]))
            or self.live.status.get("problem")
        ):
            self.say(message)
        if job != "manual":
            self.show("study")
        if self._leaves_with_job:
            self.exit()

    def _watch_folder(self) -> None:
        """Not while a job runs, when little of it changes and the observer's keys come first."""
        status = self.live.status
        files = [self.client.study / name for name in ("study.toml", "rig.toml", "ledger.sqlite", "runs", "reports")]
        key = (status.get("run"), self.live.job, status.get("refitting"), self.live.job or [*map(_changed_at, files)])
        if key != self._overview_key:
            self._overview_key = key
            self._read_folder()

    @work(exclusive=True, group="overview")
    async def _read_folder(self) -> None:
        try:
            self.overview, problem = await asyncio.to_thread(read_study_status, self.client.study), ""
        except (LabError, OSError) as error:
            self.overview, problem = self.overview if self.live.job else None, str(error)
        self._main.query_one(StudyPane).problem = problem
        if self.overview and self.overview.setup.study.stimuli:
            self.call_later(self._offer_suggestions, self.overview.semantic_model)

    async def _offer_suggestions(self, model: Path) -> None:
        """Its page comes with the first model, and never while an observer's keys could wait on its imports."""
        if "suggest" not in self._pages and model.exists() and not self.live.job:
            self._pages.append("suggest")
            pane = (await asyncio.to_thread(import_module, ".suggest_pane", __package__)).SuggestPane(
                model, id="suggest"
            )
            await self._main.query_one(ContentSwitcher).add_content(pane)
            await self._main.query_one(Tabs).add_tab(Tab(pane.TITLE, id="to-suggest"))

    def _draw_frame(self) -> None:
        live, overview, prompt = self.live, self.overview, self.live.status.get("prompt")
        simulated = live.status["simulated"] if live.job else overview and overview.simulated
        self._plain("name").show(overview.setup.study.name if overview else self.client.study.name)
        self._plain("mark").show("SIMULATED" if simulated else "")
        state = {"unknown": "", "stopped": "no daemon"}.get(live.status["state"], live.status["state"])
        self._plain("state").show("pausing" if live.status.get("pausing") else str(state))
        text = live.status.get("trouble") or live.instruction
        if prompt:
            text = f"{prompt['text']}  Press y to go on.{status_text.choices_text(prompt['choices'])}"
        kept = live.run.latest.get("sample_kept") if live.is_current else None
        self._plain("sample").show(status_text.sample_text(kept) if kept else "")
        swatch = self._plain("swatch")
        swatch.styles.background, swatch.display = kept["srgb"] if kept else None, bool(kept)
        if self._observer_was_here and not live.job:
            text = "The observer's keys, digits and Enter, do nothing until you press Esc or an arrow."
        self._plain("prompt").show("THE LAMPS MAY STILL BE ON. Press o." if live.status.get("left_lit") else text)
        line = ""
        if live.is_current and (progress := live.run.latest.get("progress")):
            done, total = progress["done"], progress["total"]
            line = f"{bar(done / max(total, 1), 16)} {progress['label']}"
            if live.job != "run":
                line = f"{live.job} {done:,}/{total:,} {line}{status_text.time_left(progress['remaining_s'])}"
        self._plain("progress").show(line)

    def _plain(self, name: str) -> Plain:
        return self._main.query_one(f"#{name}", Plain)

    # Pages and keys

    @property
    def pane(self) -> Pane:
        return self._main.query_one(f"#{self._main.query_one(ContentSwitcher).current}", Pane)

    def show(self, name: str) -> None:
        self._main.query_one(Tabs).active, self._main.query_one(ContentSwitcher).current = f"to-{name}", name
        self.pane.redraw()
        self._main.set_focus(next((each for each in self.pane.query(".first") if each.focusable), self.pane))

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        self.show(event.tabs.active.removeprefix("to-"))

    def action_turn(self, by: int) -> None:
        self.show(self._pages[(self._pages.index(str(self.pane.id)) + by) % len(self._pages)])

    async def on_event(self, event: events.Event) -> None:
        """The observer's keys and the operator's y work on every page, whatever has the focus."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            prompt, is_plain = self.live.status.get("prompt"), self.screen is self._main
            occasion = (self.screen, prompt["id"] if prompt else self.live.window)
            is_held = self._held.is_held(event.key, event.time, occasion)
            if event.key in ("y", "Y") and is_held:
                return
            if is_plain and event.key in ("y", "Y") and prompt:
                self.attempt(self.ask(self.client.confirm, prompt["id"]))
                return
            if is_plain and prompt and (words := [word for word in prompt["choices"] if word[0] == event.key]):
                if not is_held:
                    self.attempt(self.ask(self.client.confirm, prompt["id"], choice=words[0]))
                return
            if self._takes_as_observers(event.key, is_plain, is_held):
                return
        await super().on_event(event)

    def _takes_as_observers(self, key: str, is_plain: bool, is_held: bool) -> bool:
        session, is_theirs = self._main.query_one(SessionPane), key in RATING_KEYS and (is_plain or key != "escape")
        if not self.live.has_observer:  # they may still be typing, and their Enter must start nothing
            self._observer_was_here &= is_theirs and key != "escape"
            return self._observer_was_here
        if is_theirs and isinstance(self.screen, Form):
            session.lose(key, monotonic())
            return False
        if is_theirs:
            session.type(key, monotonic(), is_held)
        return is_theirs

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        live, status = self.live, self.live.status
        is_pausing = bool(status.get("pausing") or (status["state"] == "paused" and status["prompt"]))
        return {
            "pause": live.job == "run" and status["state"] == "running" and not is_pausing,
            "go_on": is_pausing,
            "turn": self.screen is self._main,
            "stop": bool(live.job) and live.job != "manual",
            "off": not live.job or live.job == "manual",
        }.get(action, True)

    def confirm(self, text: str, doing: Callable[[], Awaitable[object]]) -> None:
        self.push_screen(YesNoDialog(text, lambda: self.attempt(doing())))

    def action_pause(self) -> None:
        self.attempt(self.ask(self.client.pause))

    def action_go_on(self) -> None:
        self.attempt(self.ask(self.client.go_on))

    def action_stop(self) -> None:
        self.confirm(
            "Stop this job? The lamps go dark, and what is recorded is kept.", lambda: self.ask(self.client.stop)
        )

    def action_off(self) -> None:
        async def darken() -> None:
            self.say(status_text.darkness_text(await self.ask(self.client.off)))

        self.attempt(darken())

    def action_leave(self) -> None:
        if self.live.job and not isinstance(self.screen, YesNoDialog):
            what = "The lamps stay as they are" if self.live.job == "manual" else "The job goes on"
            keys = ", but this keyboard can no longer answer" * self.live.has_observer
            self.push_screen(YesNoDialog(f"Close this screen? {what}{keys}. `labctl ui` opens it again.", self.exit))
        else:
            self.exit()


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
