"""The app around the panes: it follows the daemon, turns the pages, and takes the keys that work everywhere.

`take_news` runs ten times a second, and at once when the link hears something. It folds the news into `live`,
acts on a job's start, end or crash, and redraws the page in view.

Who gets the observer's keys (digits, Enter, those that erase, and the arrows of a choice or an adjustment) depends
on the session:

- While an observer is in session they make a rating, on any page. Only an open form takes them instead.
- After the session they do nothing, since the observer may still be typing, until Esc or any other key is pressed.
- At all other times they are ordinary keys.
"""

import asyncio
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import ContentSwitcher, Footer, Tab, Tabs

from ..client import Client
from ..errors import LabError
from ..messages import result_text, status_text
from ..messages.replies import Json
from ..records.study_status import read_study_status
from . import frame
from .connected_app import ConnectedApp
from .dialogs import Form, YesNoDialog
from .keys import ARROWS, RATING_KEYS, HeldKeys
from .light_pane import LightPane
from .observers_pane import ObserversPane
from .session_pane import SessionPane
from .study_pane import StudyPane
from .widgets import DIM, Pane, Plain

PANES: dict[str, type[Pane]] = {
    "study": StudyPane,
    "session": SessionPane,
    "light": LightPane,
    "observers": ObserversPane,
}
_PANE_OF_JOB = {"run": "session", "manual": "light", "sweep": "light"}
_WATCHED_FILES = ("study.toml", "rig.toml", "ledger.sqlite", "runs", "reports")
_REDRAW_S = 0.1
_YES_KEYS = ("y", "Y")


class LabApp(ConnectedApp):
    """The terminal UI of one study. With `leaves_with_job`, it closes when the running job ends."""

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
        super().__init__(client)
        self._leaves_with_job = leaves_with_job
        self._held_keys = HeldKeys()
        self._observer_was_here = False
        self._seen_start: tuple[str, int | None] | None = None
        """The run whose start was last acted on, and the number of the event that started or resumed it."""
        self._seen_end: Json | None = None
        self._main_screen = self.get_default_screen()
        self._pages = list(PANES)
        self.register_theme(DIM)
        self.theme = DIM.name
        self.animation_level = "none"

    def compose(self) -> ComposeResult:
        """Lay out the title line, the tabs, the pages, and the lines below them."""
        with Horizontal(id="top"):
            yield Plain(id="name")
            yield Plain(id="mark")
            yield Plain(id="state")
        tabs = Tabs(*(Tab(pane.TITLE, id=f"to-{name}") for name, pane in PANES.items()))
        tabs.can_focus = False
        yield tabs
        yield ContentSwitcher(*(pane(id=name) for name, pane in PANES.items()), initial="study")
        yield Horizontal(Plain(id="swatch"), Plain(id="sample"), id="kept")
        yield Plain(id="progress")
        yield Plain(id="message", classes="warning")
        yield Plain(id="prompt")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        """Start to follow the daemon."""
        self._main_screen = self.screen
        self._link.start()
        self.set_interval(_REDRAW_S, self.take_news)
        self.attempt(self._check_if_idle())

    def on_unmount(self) -> None:
        self._link.close()

    async def _check_if_idle(self) -> None:
        status = await self.ask(self.client.status)
        if status["state"] in ("stopped", "idle") and not self._leaves_with_job:
            await self.query_one(StudyPane).check()

    def say(self, text: str) -> None:
        self._plain("message").show(text)

    # Following the daemon

    def on_news(self) -> None:
        self.take_news()

    def take_news(self) -> None:
        """Bring `live` and the screen up to date with what the link has heard."""
        if not self.is_running or not self._main_screen.query(Footer):  # on the way out
            return
        live = self.live
        run_before = live.status["run"] if live.job else None
        bindings_before = self._bindings_key()
        live.status, live.heard_at_s = self._link.heard
        while self._link.events:
            live.take(self._link.events.popleft())

        if live.status["state"] == "stopped" and run_before and "run_ended" not in live.run.latest:
            self.attempt(self._darken_after_crash(run_before))
        if live.job:
            self._notice_start()
        else:
            self._notice_end()
        if live.has_observer:
            self._observer_was_here = True
        self._watch_folder()
        self._main_screen.query_one(SessionPane).expire_entry()
        self._draw_frame()
        self.pane.redraw()
        if self._bindings_key() != bindings_before:
            self.refresh_bindings()

    def _bindings_key(self) -> object:
        """Gather what decides which keys the footer offers."""
        return self.live.job, self.live.status["state"], self.live.has_observer, self.live.status.get("pausing")

    async def _darken_after_crash(self, run: str) -> None:
        self.say("The daemon does not answer...")
        if await self.ask(self.client.make_safe, run):
            self.show_page("study")
            self.say("The daemon died. The lamps are dark now, and all that was stored is kept.")
        else:
            self.say("")

    def _notice_start(self) -> None:
        """Turn to the page of a job that has just started or resumed."""
        start = (self.live.status["run"], self.live.run.started.get("number"))
        if start == self._seen_start:
            return
        self._seen_start = start
        self.outcome = []
        self.say("")
        self.show_page(_PANE_OF_JOB.get(self.live.job, self.pane.id or ""))

    def _notice_end(self) -> None:
        """Show the result and any warning of a job that has just ended."""
        ended = self.live.run.latest.get("run_ended")
        if not ended or ended is self._seen_end:
            return
        self._seen_end = ended
        job = self.live.run.started["job"]
        self.outcome = list(result_text.job_text(job, ended["result"])) if ended["outcome"] == "done" else []
        message = (
            ended["message"] or "\n".join(result_text.warnings(ended["result"])) or self.live.status.get("problem")
        )
        if message:
            self.say(message)
        if job != "manual":
            self.show_page("study")
        if self._leaves_with_job:
            self.exit()

    def _watch_folder(self) -> None:
        """Read the study's folder again if it may have changed.

        Its files are not watched while a job runs, when little of it changes and the observer's keys come first.
        """
        changed_at_ns = []
        if not self.live.job:
            changed_at_ns = [_changed_at_ns(self.client.study / name) for name in _WATCHED_FILES]
        key = (self.live.status.get("run"), self.live.job, self.live.status.get("refitting"), changed_at_ns)
        if key != self._overview_key:
            self._overview_key = key
            self._read_folder()

    @work(exclusive=True, group="overview")
    async def _read_folder(self) -> None:
        """Read the overview. If that fails while a job runs, keep the last one."""
        problem = ""
        try:
            self.overview = await asyncio.to_thread(read_study_status, self.client.study)
        except (LabError, OSError) as error:
            problem = str(error)
            if not self.live.job:
                self.overview = None
        self._main_screen.query_one(StudyPane).problem = problem
        if self.overview and self.overview.setup.study.stimuli:
            self.call_later(self._offer_suggestions, self.overview.semantic_model)

    async def _offer_suggestions(self, model: Path) -> None:
        """Add the Suggest page once there is a model, but never while an observer's keys could wait on its imports."""
        if "suggest" in self._pages or not model.exists() or self.live.job:
            return
        self._pages.append("suggest")
        module = await asyncio.to_thread(import_module, ".suggest_pane", __package__)
        pane = module.SuggestPane(model, id="suggest")
        await self._main_screen.query_one(ContentSwitcher).add_content(pane)
        await self._main_screen.query_one(Tabs).add_tab(Tab(pane.TITLE, id="to-suggest"))

    # Drawing

    def _draw_frame(self) -> None:
        self._plain("name").show(self.overview.setup.study.name if self.overview else self.client.study.name)
        self._plain("mark").show("SIMULATED" if self._is_simulated() else "")
        self._plain("state").show(frame.state_text(self.live))
        self._draw_kept_sample()
        self._plain("prompt").show(frame.prompt_text(self.live, self._observer_was_here))
        self._plain("progress").show(frame.progress_text(self.live))

    def _is_simulated(self) -> bool:
        if self.live.job:
            return bool(self.live.status["simulated"])
        return bool(self.overview and self.overview.simulated)

    def _draw_kept_sample(self) -> None:
        kept = self.live.run.latest.get("sample_kept") if self.live.is_current else None
        self._plain("sample").show(status_text.sample_text(kept) if kept else "")
        swatch = self._plain("swatch")
        swatch.styles.background = kept["srgb"] if kept else None
        swatch.display = bool(kept)

    def _plain(self, name: str) -> Plain:
        return self._main_screen.query_one(f"#{name}", Plain)

    # Pages

    @property
    def pane(self) -> Pane:
        """The page in view."""
        name = self._main_screen.query_one(ContentSwitcher).current
        return self._main_screen.query_one(f"#{name}", Pane)

    def show_page(self, name: str) -> None:
        """Turn to a page, and focus its widget of the class `first`, or else the page itself."""
        self._main_screen.query_one(Tabs).active = f"to-{name}"
        self._main_screen.query_one(ContentSwitcher).current = name
        self.pane.redraw()
        focusable = (widget for widget in self.pane.query(".first") if widget.focusable)
        self._main_screen.set_focus(next(focusable, self.pane))

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        self.show_page(event.tabs.active.removeprefix("to-"))

    def action_turn(self, by: int) -> None:
        index = self._pages.index(str(self.pane.id))
        self.show_page(self._pages[(index + by) % len(self._pages)])

    # Keys

    @property
    def _has_dialog(self) -> bool:
        return self.screen is not self._main_screen

    async def on_event(self, event: events.Event) -> None:
        """Take the operator's answers and the observer's keys first, on every page and whatever has the focus."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            prompt = self.live.status.get("prompt")
            occasion = (self.screen, prompt["id"] if prompt else self.live.window)
            is_held = self._held_keys.is_held(event.key, event.time, occasion)
            if self._take_prompt_key(event.key, prompt, is_held) or self._take_observer_key(event.key, is_held):
                return
        await super().on_event(event)

    def _take_prompt_key(self, key: str, prompt: Json | None, is_held: bool) -> bool:
        """Answer the prompt with y, or with a choice's first letter. Return whether the key is used up."""
        if key in _YES_KEYS and is_held:  # it must not answer the next prompt, or a dialog
            return True
        if self._has_dialog or not prompt:
            return False
        if key in _YES_KEYS:
            self.attempt(self.ask(self.client.confirm, prompt["id"]))
            return True
        chosen = [word for word in prompt["choices"] if word[0] == key]
        if chosen and not is_held:
            self.attempt(self.ask(self.client.confirm, prompt["id"], choice=chosen[0]))
        return bool(chosen)

    def _take_observer_key(self, key: str, is_held: bool) -> bool:
        """Pass one of the observer's keys to their rating. Return whether the key is used up."""
        if not self.live.has_observer:  # they may still be typing, and their Enter must start nothing
            if key not in (*RATING_KEYS, *ARROWS) or key == "escape":
                self._observer_was_here = False
            return self._observer_was_here
        is_observers = key in RATING_KEYS or key in self.live.observers_arrows
        if not is_observers or (key == "escape" and self._has_dialog):
            return False
        session = self._main_screen.query_one(SessionPane)
        if isinstance(self.screen, Form):
            session.lose_key(key, monotonic())
            return False
        session.type_key(key, monotonic(), is_held)
        return True

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        """Offer each key only while it can do something."""
        job = self.live.job
        match action:
            case "pause":
                return job == "run" and self.live.status["state"] == "running" and not self._can_go_on()
            case "go_on":
                return self._can_go_on()
            case "turn":
                return not self._has_dialog
            case "stop":
                return job not in ("", "manual")
            case "off":
                return job in ("", "manual")
        return True

    def _can_go_on(self) -> bool:
        status = self.live.status
        return bool(status.get("pausing") or (status["state"] == "paused" and status["prompt"]))

    def action_pause(self) -> None:
        self.attempt(self.ask(self.client.pause))

    def action_go_on(self) -> None:
        self.attempt(self.ask(self.client.go_on))

    def action_stop(self) -> None:
        question = "Stop this job? The lamps go dark, and what is recorded is kept."
        self.confirm(question, lambda: self.ask(self.client.stop))

    def action_off(self) -> None:
        self.attempt(self._darken())

    async def _darken(self) -> None:
        result = await self.ask(self.client.off)
        self.say(status_text.darkness_text(result))

    def action_leave(self) -> None:
        """Close the UI, after asking if a job is running."""
        if not self.live.job or isinstance(self.screen, YesNoDialog):
            self.exit()
            return
        consequence = "The lamps stay as they are" if self.live.job == "manual" else "The job goes on"
        if self.live.has_observer:
            consequence += ", but this keyboard can no longer answer"
        self.push_screen(YesNoDialog(f"Close this screen? {consequence}. `labctl ui` opens it again.", self.exit))


def _changed_at_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
