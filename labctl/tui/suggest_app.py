"""The designer's page alone, for `labctl semantic suggest --ui`."""

from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Footer

from .suggest_pane import SuggestPane
from .widgets import DIM, Plain


class SuggestApp(App[None]):
    """An app with one page, and no daemon."""

    TITLE = "labctl"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = ".first"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    def __init__(self, pane: SuggestPane) -> None:
        super().__init__()
        self.pane = pane
        self.register_theme(DIM)
        self.theme = DIM.name
        self.animation_level = "none"

    def compose(self) -> ComposeResult:
        """Lay out the model's name above the page."""
        with Horizontal(id="top"):
            yield Plain(self.pane.model_path.name if self.pane.model_path else "", id="name")
        yield self.pane
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.pane.redraw()
        self.set_interval(1, self.pane.redraw)
