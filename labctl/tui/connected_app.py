"""What a pane may ask of the app around it: the daemon's state, and ways to command the daemon."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from textual import work
from textual.app import App
from textual.message import Message

from ..client import Client
from ..errors import LabError
from ..messages.replies import Json
from ..records.study_status import StudyStatus
from .dialogs import YesNoDialog
from .link import DaemonLink
from .live import Live
from .widgets import Pane

P = ParamSpec("P")
T = TypeVar("T")


class News(Message):
    """A sign from the link's threads that they have heard from the daemon."""


class ConnectedApp(App[None]):
    """An app that is a client of one study's daemon. `LabApp` gives it a screen."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self.live = Live()
        self.overview: StudyStatus | None = None
        """What the study's folder holds, or None while it cannot be read."""
        self.outcome: list[str] = []
        """The result of the latest job or command, at length."""
        self._overview_key: object = None
        """What `overview` was read for. None has it read again."""
        self._link = DaemonLink(client.study, lambda: self.post_message(News()))

    def say(self, text: str) -> None:
        """Show a message to the operator, in place of the last one."""
        raise NotImplementedError

    def take_news(self) -> None:
        """Bring `live` and the screen up to date with what the link has heard."""
        raise NotImplementedError

    async def ask(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call one of the client's methods in a thread, and then fetch the daemon's status at once."""
        try:
            return await asyncio.to_thread(call, *args, **kwargs)
        finally:
            self._link.poll_now()

    @work
    async def attempt(self, action: Awaitable[object]) -> None:
        """Await something in the background, and show its refusal or failure."""
        self.say("")
        try:
            await action
        except (LabError, OSError) as error:
            self.say(str(error))

    def confirm(self, question: str, action: Callable[[], Awaitable[object]]) -> None:
        """Attempt an action once the operator has said yes."""
        self.push_screen(YesNoDialog(question, lambda: self.attempt(action())))

    async def run_command(self, command: str, *arguments: str) -> Json:
        """Run a labctl command that needs no rig, and return its JSON.

        In a process of its own, it cannot slow the observer's keys.
        """
        program = [sys.executable, "-P", "-m", "labctl", "-C", str(self.client.study)]
        process = await asyncio.create_subprocess_exec(
            *program,
            *command.split(),
            "--json",
            *arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        )
        output, errors = await process.communicate()
        self._overview_key = None
        if process.returncode:
            _, _, message = errors.decode(errors="replace").rpartition("Error: ")
            raise LabError(message.strip())
        return dict(json.loads(output))


class ConnectedPane(Pane):
    """A page that shows the daemon's state, or commands it."""

    app: ConnectedApp
