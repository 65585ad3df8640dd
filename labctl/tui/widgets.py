"""What every pane is made of."""

import math
from typing import TYPE_CHECKING, ClassVar

from textual.containers import Vertical
from textual.theme import Theme
from textual.widgets import OptionList, Static

from ..messages.status_text import printable

if TYPE_CHECKING:
    from .app import LabApp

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
    """Users' text stays text. With none to show, it takes no room."""

    def __init__(self, text: str = "", *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(markup=False, id=id, classes=classes)
        self._text: str | None = None
        self.show(text)

    def show(self, *lines: str) -> None:
        text = "\n".join(printable(part) for line in lines for part in line.split("\n"))
        if text != self._text:
            self._text, self.display = text, bool(text)
            self.update(text)


class Options(OptionList):
    """A page key can reach it before it has a height, at which OptionList fails."""

    def action_page_up(self) -> None:
        self.action_first()

    def action_page_down(self) -> None:
        self.action_last()


class Pane(Vertical):
    TITLE: ClassVar[str]
    app: "LabApp"

    def redraw(self) -> None:
        """Ten times a second while it is in view, so it should change only what differs."""

    def plain(self, name: str) -> Plain:
        return self.query_one(f"#{name}", Plain)


def bar(share: float, width: int) -> str:
    halves = math.ceil(2 * width * min(max(share, 0), 1))
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width, "·")
