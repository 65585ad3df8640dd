"""What every pane is made of."""

import math
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.containers import Vertical
from textual.theme import Theme
from textual.widgets import OptionList, Static

from ..messages.status_text import printable

DIM = Theme(
    name="dim",
    foreground="#8a8a8a",
    background="#000000",
    surface="#080808",
    panel="#121212",
    primary="#5f6f80",
    secondary="#4e4e4e",
    accent="#87875f",
    warning="#af875f",
    error="#af5f5f",
    success="#5f875f",
    variables={
        "text": "#8a8a8a",
        "text-muted": "#626262",
        "block-cursor-background": "#303030",
        "block-cursor-foreground": "#a8a8a8",
        "block-cursor-text-style": "none",
        "block-cursor-blurred-background": "#1c1c1c",
        "input-cursor-background": "#767676",
        "input-selection-background": "#3a3a3a",
        "footer-key-foreground": "#87875f",
        "scrollbar": "#303030",
    },
)


class Plain(Static):
    """Text that is never read as markup, since users wrote some of it. With none to show, it takes no room."""

    def __init__(self, text: str = "", *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(markup=False, id=id, classes=classes)
        self._text: str | None = None
        self.show(text)

    def show(self, *lines: str) -> None:
        """Replace the text, unless it is the same."""
        safe_lines = [printable(line) for line in "\n".join(lines).split("\n")]
        text = "\n".join(safe_lines)
        if text != self._text:
            self._text = text
            self.display = bool(text)
            self.update(text)


class Options(OptionList):
    """A list whose page keys go to its ends. OptionList's own fail if pressed before it has a height."""

    def action_page_up(self) -> None:
        self.action_first()

    def action_page_down(self) -> None:
        self.action_last()

    def replace_lines(self, lines: Sequence[Text]) -> None:
        """Replace the options, and keep the highlight and the scrolling where they are."""
        highlighted = self.highlighted or 0
        scroll_y = self.scroll_y
        self.set_options(lines)
        self.highlighted = min(highlighted, len(lines) - 1)
        self.scroll_y = scroll_y


class Pane(Vertical):
    """One page of the UI."""

    TITLE: ClassVar[str]

    def redraw(self) -> None:
        """Bring the page up to date. This runs ten times a second while it is in view, so change only what differs."""

    def plain(self, name: str) -> Plain:
        return self.query_one(f"#{name}", Plain)


def bar(share: float, width: int) -> str:
    """Draw a share of 0..1 as a bar, to half a cell."""
    halves = math.ceil(2 * width * min(max(share, 0), 1))
    whole_cells, has_half = divmod(halves, 2)
    filled = "━" * whole_cells
    if has_half:
        filled += "╸"
    return filled.ljust(width, "·")
