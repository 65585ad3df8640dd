"""The designer's page: move the scales, and see the library's best colours for them. It needs no daemon."""

import asyncio
import itertools
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from ..analysis.semantic.model import SemanticModel
from ..analysis.semantic.scales import target_of
from ..analysis.semantic.search import APART_DE76, PairSearch, Suggestion, Wish, candidates_in, check_options
from ..api.semantic_models import draw_suggestions, read_semantic_model, to_suggestions
from ..errors import InputError, LabError
from ..imaging import choices
from ..imaging.regions import Regions, read_regions
from . import swatches
from .designing import DesignerState
from .dialogs import Field, Form, parse_number
from .widgets import Options, Pane, Plain

_GROUND_RGB = (40, 40, 40)
_NARROWEST_COLUMN = 44
_SMALLEST_PICTURE_CELLS = 20
_QUICK_SCORES = 500_000
"""So few are searched between one key and the next, and more in a thread."""
_NEVER_READ = object()


class SuggestPane(Pane, can_focus=True):
    """The Suggest page. It reads its model when first drawn, and again whenever the file or `model_path` changes."""

    TITLE = "Suggest"
    DEFAULT_CSS = """
    SuggestPane #choosing { width: 1fr; }
    SuggestPane #heading { height: auto; margin-bottom: 1; }
    SuggestPane #simulated { width: 10; }
    SuggestPane #about { width: 1fr; }
    SuggestPane #wished { height: auto; max-height: 40%; }
    SuggestPane #colours, SuggestPane #suggestions { margin-top: 1; text-wrap: nowrap; text-overflow: clip; }
    SuggestPane #suggestions { height: 1fr; }
    SuggestPane #picture { width: 28%; height: 1fr; margin-left: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus", "move(1)", "Score", key_display="←→ +-"),
        Binding("right", "move(1)", show=False),
        Binding("left,minus", "move(-1)", show=False),
        Binding("space", "free", "Any"),
        Binding("greater_than_sign", "weigh(2)", "Weight", key_display="<>"),
        Binding("less_than_sign", "weigh(0.5)", show=False),
        Binding("n", "pick(1)", "Next"),
        Binding("N", "pick(-1)", show=False),
        Binding("s", "save", "Save"),
        Binding("c", "other", show=False),
        Binding("f", "fix", show=False),
        Binding("g", "name", show=False),
        Binding("w", "swap", show=False),
        Binding("m", "mask", show=False),
        Binding("l", "nudge(0, -1)", show=False),
        Binding("L", "nudge(0, 1)", show=False),
        Binding("a", "nudge(1, -1)", show=False),
        Binding("A", "nudge(1, 1)", show=False),
        Binding("b", "nudge(2, -1)", show=False),
        Binding("B", "nudge(2, 1)", show=False),
    ]

    def __init__(
        self,
        model_path: Path | None = None,
        wish: Wish | None = None,
        regions: Regions | None = None,
        count: int = 5,
        apart_de76: float = APART_DE76,
        *,
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        check_options(count, apart_de76)
        self.model_path = model_path
        self._first_wish = wish
        self._regions = regions
        self._count = count
        self._apart_de76 = apart_de76
        self._designing: DesignerState | None = None
        self._file_version: object = _NEVER_READ
        self._needs_search = False
        self._is_searching = False
        self._progress_text = ""

    @property
    def designing(self) -> DesignerState:
        """The designer's state, which exists once a model is read. No key works until then."""
        assert self._designing is not None
        return self._designing

    def compose(self) -> ComposeResult:
        """Lay out the scales, the choice and the suggestions, beside the picture."""
        with Horizontal(id="design"):
            with Vertical(id="choosing"):
                with Horizontal(id="heading"):
                    yield Plain(id="simulated", classes="warning title")
                    yield Plain(id="about", classes="quiet")
                yield Options(id="wished", classes="first")
                yield Static(id="colours")
                yield Static(id="suggestions")
            yield swatches.PictureWidget(id="picture")
        yield Plain(id="verdict", classes="warning")
        yield Plain(id="more-keys", classes="quiet")

    # Reading the model, and searching it

    def redraw(self) -> None:
        """Read the model if its file has changed. All else is drawn when a key changes it."""
        path = self.model_path
        version = (path, path.stat().st_mtime_ns) if path and path.exists() else None
        if version != self._file_version:
            self._file_version = version
            self._load(path if version else None)

    @work(exclusive=True, group="load")
    async def _load(self, path: Path | None) -> None:
        """Read the model, and search it. With no wish, ask for the middle of the first scale."""
        if path is None:
            self.plain("about").show("There is no semantic model yet. `labctl semantic fit` makes one.")
            return
        self.plain("about").show("Reading the model...")
        try:
            model = await asyncio.to_thread(read_semantic_model, path)
        except LabError as error:
            self.plain("about").show(str(error))
            return
        wish = self._wish_for(model)
        self._designing = DesignerState(model, wish)
        if not wish.targets:
            self.designing.set_target(0, (model.scales[0].low + model.scales[0].high) / 2)
        self.refresh_bindings()
        self._search()

    def _wish_for(self, model: SemanticModel) -> Wish:
        """Choose the wish to start from. A refit keeps the present one, if it has the same samples and scales."""
        if self._designing is None:
            return self._first_wish or Wish({})
        old = self._designing.model
        has_same_scales = [scale.name for scale in old.scales] == [scale.name for scale in model.scales]
        if has_same_scales and old.names == model.names:
            return self._designing.wish
        return Wish({})

    def _search(self) -> None:
        """Answer the wish: at once from a small library, and in a thread from a large one."""
        designing = self.designing
        is_quick = candidates_in(designing.model) * len(designing.model.scales) <= _QUICK_SCORES
        self._needs_search = not is_quick
        if is_quick:
            designing.take_suggestions(designing.wish, self._best(PairSearch(designing.model), designing.wish))
        self._draw()
        if self._needs_search and not self._is_searching:
            self._is_searching = True
            self.run_worker(self._search_in_thread())

    def _best(self, search: PairSearch, wish: Wish) -> list[Suggestion]:
        return search.best(wish, self._count, self._apart_de76) if wish.targets else []

    async def _search_in_thread(self) -> None:
        """Answer only the latest wish, until it stops changing, since a held arrow can outrun the search."""
        try:
            while self._needs_search:
                self._needs_search = False
                designing = self.designing
                wish = designing.wish
                found = await asyncio.to_thread(self._best, PairSearch(designing.model, self._show_progress), wish)
                designing.take_suggestions(wish, found)
                self._draw()
        except LabError as error:
            self.plain("verdict").show(str(error))
        finally:
            self._is_searching = False

    def _show_progress(self, done: int, total: int) -> None:
        """Show the search's progress from its thread, and end the search if the screen is closed."""
        if not self.is_running:
            raise LabError("The screen is closed.")
        text = f"Predicting {total:,} pairs: {done / total:.0%}"
        if text != self._progress_text:
            self._progress_text = text
            self.app.call_from_thread(self.plain("about").show, text)

    # Drawing

    def on_resize(self) -> None:
        if self._designing:
            self.call_after_refresh(self._draw)

    def _draw(self) -> None:
        """Draw the whole page from `designing`."""
        designing = self.designing
        model = designing.model
        choice = designing.choice
        width = max(self.query_one("#choosing").size.width, _NARROWEST_COLUMN)
        self.plain("simulated").show("SIMULATED" if model.simulated else "")
        self.plain("about").show(f"{len(model.offered_lab):,} samples · ● wanted, ━ predicted")
        self.query_one(Options).replace_lines(swatches.scale_lines(model.scales, designing.wish, choice, width))
        self._draw_colours(choice, width)
        self._draw_suggestions(width)
        self._draw_picture(choice)
        self.plain("verdict").show("" if designing.own_samples else designing.verdict)
        pair_keys = "c other colour · f fix · w swap · " if model.paired else ""
        self.plain("more-keys").show(f"{pair_keys}l a b less, L A B more · g name · m mask")

    def _draw_colours(self, choice: Suggestion, width: int) -> None:
        lines = []
        for side, colour in enumerate(choice.colours):
            is_active = side == self.designing.side
            is_fixed = choice.places[side] == self.designing.wish.fixed
            lines.append(swatches.colour_line(colour, is_active, is_fixed, width))
        self.query_one("#colours", Static).update(Text("\n").join(lines))

    def _draw_suggestions(self, width: int) -> None:
        """List the suggestions, from far enough down that the picked one is in view."""
        designing = self.designing
        picked = designing.picked if designing.own_samples is None else None
        lines = []
        for index, suggestion in enumerate(designing.found):
            lines.append(swatches.suggestion_line(index + 1, suggestion, index == picked, width))
        widget = self.query_one("#suggestions", Static)
        height = max(widget.size.height, 1)
        first_in_view = max((picked or 0) + 1 - height, 0)
        widget.update(Text("\n").join(lines[first_in_view:]), layout=False)

    def _draw_picture(self, choice: Suggestion) -> None:
        widget = self.query_one(swatches.PictureWidget)
        if widget.size.area > _SMALLEST_PICTURE_CELLS:
            labs = np.array([colour.lab for colour in choice.colours])
            widget.show(choices.picture(labs, widget.size.width, 2 * widget.size.height, self._regions, _GROUND_RGB))

    # Keys

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        if self._designing is None:
            return False
        return self._designing.model.paired or action not in ("other", "fix", "swap")

    @property
    def _scale_index(self) -> int:
        return self.query_one(Options).highlighted or 0

    def action_move(self, steps: int) -> None:
        self.designing.move_target(self._scale_index, steps)
        self._search()

    def action_free(self) -> None:
        """Let the highlighted scale take any score or, if it does, hold it where the choice is."""
        if self._scale_index in self.designing.wish.targets:
            self.designing.set_target(self._scale_index, None)
        else:
            self.designing.move_target(self._scale_index, 0)
        self._search()

    def action_weigh(self, factor: float) -> None:
        self.designing.scale_weight(self._scale_index, factor)
        self._search()

    def action_pick(self, by: int) -> None:
        self.designing.pick(by)
        self._draw()

    def action_other(self) -> None:
        self.designing.side = 1 - self.designing.side
        self._draw()

    def action_fix(self) -> None:
        sample = self.designing.choice.places[self.designing.side]
        self.designing.fix(None if sample == self.designing.wish.fixed else sample)
        self._search()

    def action_swap(self) -> None:
        self.designing.swap()
        self._draw()

    def action_nudge(self, axis: int, direction: int) -> None:
        """Step the active colour along L*, a* or b*, or say that no sample lies that way."""
        try:
            self.designing.nudge(axis, direction)
        except InputError as error:
            self.plain("verdict").show(str(error))
        else:
            self._draw()

    def on_option_list_option_selected(self) -> None:
        """Ask for the highlighted scale's score."""
        index = self._scale_index
        scale = self.designing.model.scales[index]

        async def set_target(text: str) -> None:
            """Check the score against the scale, and search for it."""
            target = parse_number(text, "The score")
            if target is not None:
                _, target = target_of([scale], scale.name, target)
            self.designing.set_target(index, target)
            self._search()

        title = f"{scale.name}, from {scale.low:g} to {scale.high:g}. Leave it empty for any."
        self.app.push_screen(Form(title, [Field("Score")], set_target))

    def action_name(self) -> None:
        self.app.push_screen(Form("Use a sample that you have in mind.", [Field("Its name")], self._use_sample))

    async def _use_sample(self, name: str) -> None:
        sample = self.designing.model.library.place(name)
        self.designing.put(sample)
        if self.designing.model.paired:
            self.designing.fix(sample)
            self._search()
        else:
            self._draw()

    def action_mask(self) -> None:
        title = "An image in which each flat colour is a region. Leave it empty for the vessel."
        self.app.push_screen(Form(title, [Field("Mask")], self._use_mask))

    async def _use_mask(self, text: str) -> None:
        if text.strip():
            self._regions = await asyncio.to_thread(read_regions, _parse_path(text))
        else:
            self._regions = None
        self._draw()

    def action_save(self) -> None:
        """Ask where to save a picture of the choice, and suggest a new file beside the model."""
        chosen = to_suggestions(self.designing.model, self.designing.wish, [self.designing.choice])

        async def save(text: str) -> None:
            """Draw the choice as it was when the form opened."""
            path = _parse_path(text)
            try:
                await asyncio.to_thread(draw_suggestions, chosen, path, self._regions)
            except OSError as error:
                raise LabError(f"{error}. Check the path.") from error
            self.plain("verdict").show(f"Saved {path}.")

        folder = self.model_path.parent if self.model_path else Path()
        self.app.push_screen(Form("Save a picture of this choice.", [Field("File", str(_new_picture(folder)))], save))


def _new_picture(folder: Path) -> Path:
    paths = (folder / f"choice-{number}.png" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _parse_path(text: str) -> Path:
    """Read a typed or pasted path. Windows copies one with quotes round it."""
    return Path(text.strip().strip('"')).expanduser()
