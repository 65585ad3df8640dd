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

WHOLE_SHOWING = "all of that showing"


@dataclass(frozen=True)
class Field:
    """One line of a form: free text, or a list if it has choices."""

    label: str
    default: str = ""
    choices: Sequence[str] = ()


def parse_number(text: str, label: str) -> float | None:
    """Read a field's number, with a decimal point or comma. Return None for an empty field."""
    if not text.strip():
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{label} is {text!r}. Give a number.") from None


def scope_fields(question_count: int) -> list[Field]:
    """Ask whether a void is of one trial or of its whole showing, if that has several questions."""
    if question_count == 1:
        return []
    return [Field("Questions", choices=("this trial's", WHOLE_SHOWING))]


def parse_whole_number(text: str, label: str) -> int:
    if not text.strip().isdecimal():
        raise InputError(f"{label} is {text!r}. Give a whole number.")
    return int(text)


class Dialog(ModalScreen[None]):
    """A box over the page, which Esc closes."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]


class Form(Dialog):
    """Fields to fill in. It stays open, with the reason, until `submit` takes their texts."""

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
        """Clear `takes_enter` while an observer may be pressing Enter. Then only Ctrl-S accepts the form."""
        super().__init__()
        self._takes_enter = takes_enter
        self._title = title
        self._fields = fields
        self._submit = submit
        self._is_busy = False

    def compose(self) -> ComposeResult:
        """Lay out the title, a line for each field, room for an error, and the keys."""
        with VerticalScroll(classes="dialog", can_focus=False):
            yield Plain(self._title, classes="title")
            for field in self._fields:
                with Horizontal(classes="field"):
                    yield Plain(field.label)
                    yield _editor_of(field)
            yield Plain(id="error", classes="warning")
            yield Plain(self._keys_text(), classes="quiet")

    def _keys_text(self) -> str:
        hints = ["Enter accept" if self._takes_enter else "Ctrl-S accept"]
        if len(self._fields) > 1:
            hints.append("Tab next field")
        if any(field.choices for field in self._fields):
            hints.append("↓ choices")
        hints.append("Esc cancel")
        return " · ".join(hints)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave Enter to a list of choices while that is open."""
        return action != "submit" or not any(select.expanded for select in self.query(Select))

    def action_submit(self, by_enter: bool) -> None:
        if self._takes_enter or not by_enter:
            widget = self.focused or self
            widget.call_later(self._send)  # after any key that is still on its way there

    @work
    async def _send(self) -> None:
        """Submit the fields' texts, and close the form unless they are refused."""
        if self._is_busy:
            return
        self._is_busy = True
        try:
            texts = [str(widget.value) for widget in self.query("*") if isinstance(widget, Input | Select)]
            await self._submit(*texts)
            self.dismiss()
        except LabError as error:
            self.query_one("#error", Plain).show(str(error))
        finally:
            self._is_busy = False


def _editor_of(field: Field) -> Input | Select[str]:
    if not field.choices:
        return Input(field.default, compact=True, max_length=1000)
    options = [(Text(printable(choice) or "-"), choice) for choice in field.choices]
    return Select(options, allow_blank=False, value=field.default or field.choices[0], compact=True)


class YesNoDialog(Dialog):
    """A question that takes y or n, but not Enter, which an observer may be pressing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,Y", "agree"), Binding("n,N", "dismiss")]

    def __init__(self, text: str, on_yes: Callable[[], object]) -> None:
        super().__init__()
        self._text = text
        self._on_yes = on_yes

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Plain(self._text, classes="title")
            yield Plain("y yes · n no", classes="quiet")

    def action_agree(self) -> None:
        self.dismiss()
        self._on_yes()


class PadCode(Dialog):
    """The response pad's address, with a QR code if it is served on the network."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("n", "pair('network')"), Binding("l", "pair('127.0.0.1')")]

    def __init__(self, pair: Callable[[str], Awaitable[Paired]]) -> None:
        super().__init__()
        self._pair = pair

    def compose(self) -> ComposeResult:
        """Lay out the code beside the advice, and the address below them."""
        with Vertical(classes="dialog", id="pad"):
            with Horizontal():
                yield Static(id="code")
                yield Plain(id="about")
            yield Plain(id="url")

    def on_mount(self) -> None:
        self.action_pair("")

    @work(exclusive=True)
    async def action_pair(self, host: str) -> None:
        """Serve the pad at a host, and show how to reach it."""
        about = self.query_one("#about", Plain)
        try:
            pad = await self._pair(host)
        except LabError as error:
            about.show(str(error), "", "Esc close")
            return
        self.query_one("#url", Plain).show(pad["url"])
        code = self.query_one("#code", Static)
        code.update(Text("\n".join(qr_lines(pad["url"]))))
        code.display = pad["on_network"]
        if pad["on_network"]:
            advice = "Scan this with a phone or tablet on the same network."
            other_host = "l  this computer only"
        else:
            advice = "Open the address below in a browser on this computer."
            other_host = "n  serve it on the network, for a phone"
        scope = "The code can only answer, and only in this session."
        about.show("Response pad", "", advice, "", other_host, "Esc  close", "", scope)
