"""The few kinds of dialog: a form, a question, and the pad's code."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Select, Static

from ..errors import InputError, LabError
from ..messages.replies import Paired
from ..messages.status_text import printable, qr_lines
from .widgets import Plain


@dataclass(frozen=True)
class Field:
    label: str
    default: str = ""
    choices: Sequence[str] = ()


def number(text: str, label: str) -> float | None:
    """None for an empty field."""
    try:
        return float(text.replace(",", ".")) if text.strip() else None
    except ValueError:
        raise InputError(f"{label} is {text!r}. Give a number.") from None


def whole(text: str, label: str) -> int:
    if not text.strip().isdecimal():
        raise InputError(f"{label} is {text!r}. Give a whole number.")
    return int(text)


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]


class Form(Dialog):
    """It stays open, with the reason, until `submit` takes its values."""

    AUTO_FOCUS = "Input, Select"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit(True)", priority=True),
        Binding("ctrl+s", "submit(False)", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(
        self, title: str, fields: Sequence[Field], submit: Callable[..., Awaitable[object]], *, takes_enter: bool = True
    ) -> None:
        """It must not take Enter while an observer may be pressing that."""
        super().__init__()
        self._takes_enter = takes_enter
        self._title, self._fields, self._submit, self._is_busy = title, fields, submit, False

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False):
            yield Plain(self._title, classes="title")
            for each in self._fields:
                with Horizontal(classes="field"):
                    yield Plain(each.label)
                    if each.choices:
                        options = [(Text(printable(choice) or "-"), choice) for choice in each.choices]
                        yield Select(options, allow_blank=False, value=each.default or each.choices[0], compact=True)
                    else:
                        yield Input(each.default, compact=True, max_length=1000)
            yield Plain(id="error", classes="warning")
            more = "Tab next field · " * (len(self._fields) > 1) + "↓ choices · " * any(f.choices for f in self._fields)
            yield Plain(f"{'Enter' if self._takes_enter else 'Ctrl-S'} accept · {more}Esc cancel", classes="quiet")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit" or not any(select.expanded for select in self.query(Select))

    def action_submit(self, by_enter: bool) -> None:
        if self._takes_enter or not by_enter:
            (self.focused or self).call_later(self._send)  # after any key that is still on its way there

    @work
    async def _send(self) -> None:
        if self._is_busy:
            return
        self._is_busy = True
        try:
            await self._submit(*(str(each.value) for each in self.query("*") if isinstance(each, Input | Select)))
            self.dismiss()
        except LabError as error:
            self.query_one("#error", Plain).show(str(error))
        finally:
            self._is_busy = False


class YesNoDialog(Dialog):
    """Not Enter, which an observer may be pressing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,Y", "agree"), Binding("n,N", "dismiss")]

    def __init__(self, text: str, then: Callable[[], object]) -> None:
        super().__init__()
        self._text, self._then = text, then

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Plain(self._text, classes="title")
            yield Plain("y yes · n no", classes="quiet")

    def action_agree(self) -> None:
        self.dismiss()
        self._then()


class PadCode(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("n", "pair('network')"), Binding("l", "pair('127.0.0.1')")]

    def __init__(self, pair: Callable[[str], Awaitable[Paired]]) -> None:
        super().__init__()
        self._pair = pair

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog", id="pad"):
            with Horizontal():
                yield Static(id="code")
                yield Plain(id="about")
            yield Plain(id="url")

    def on_mount(self) -> None:
        self.action_pair("")

    @work(exclusive=True)
    async def action_pair(self, host: str) -> None:
        about = self.query_one("#about", Plain)
        try:
            pad = await self._pair(host)
        except LabError as error:
            return about.show(str(error), "", "Esc close")
        self.query_one("#url", Plain).show(pad["url"])
        code = self.query_one("#code", Static)
        code.update(Text("\n".join(qr_lines(pad["url"]))))
        code.display = pad["on_network"]
        if pad["on_network"]:
            lines = ["Scan this with a phone or tablet on the same network.", "", "l  this computer only"]
        else:
            lines = [
                "Open the address below in a browser on this computer.",
                "",
                "n  serve it on the network, for a phone",
            ]
        return about.show(
            "Response pad", "", *lines, "Esc  close", "", "The code can only answer, and only in this session."
        )
