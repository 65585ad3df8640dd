"""The designer's page: move the scales, and see the library's best colours for them. It needs no daemon."""

import asyncio
import itertools
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rich.cells import cell_len
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from ..analysis.semantic.scales import target_of
from ..analysis.semantic.search import APART_DE76, PairSearch, Suggestion, Wish, candidates_in, check_options
from ..api.semantic_models import answered, draw_suggestions, read_semantic_model
from ..errors import InputError, LabError
from ..imaging import choices
from ..imaging.regions import Regions, read_regions
from . import swatches
from .designing import Designing
from .dialogs import Field, Form, number
from .widgets import Options, Pane, Plain

_GROUND_RGB = (40, 40, 40)
_LONGEST_WORD = 12
_QUICK_SCORES = 500_000
"""So few are searched between one key and the next, and more in a thread."""


class SuggestPane(Pane, can_focus=True):
    """It reads its model when first drawn, and again whenever the file or `model_path` changes."""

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
        *(Binding(key, f"nudge({n // 2}, {n % 2 * 2 - 1})", show=False) for n, key in enumerate("lLaAbB")),
    ]
    designing: Designing
    _progress = ""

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
        self.model_path, self._first_wish, self._regions, self._options = model_path, wish, regions, (count, apart_de76)
        self._read: object = ()
        self._is_ready = self._is_stale = self._is_searching = False

    def compose(self) -> ComposeResult:
        with Horizontal(id="design"):
            with Vertical(id="choosing"):
                with Horizontal(id="heading"):
                    yield from (Plain(id="simulated", classes="warning title"), Plain(id="about", classes="quiet"))
                yield Options(id="wished", classes="first")
                yield from (Static(id="colours"), Static(id="suggestions"))
            yield swatches.PictureWidget(id="picture")
        yield from (Plain(id="verdict", classes="warning"), Plain(id="more-keys", classes="quiet"))

    def redraw(self) -> None:
        path = self.model_path
        if (read := path and path.exists() and (path, path.stat().st_mtime_ns)) != self._read:
            self._read = read
            self._load(path if read else None)

    @work(exclusive=True, group="load")
    async def _load(self, path: Path | None) -> None:
        try:
            if path is None:
                raise InputError("There is no semantic model yet. `labctl semantic fit` makes one.")
            self.plain("about").show("Reading the model...")
            model = await asyncio.to_thread(read_semantic_model, path)
        except LabError as error:
            return self.plain("about").show(str(error))
        wish = self._first_wish or Wish({})
        if self._is_ready:  # a refit
            old, wish = self.designing.model, self.designing.wish
            is_alike = (old.names, [s.name for s in old.scales]) == (model.names, [s.name for s in model.scales])
            wish = wish if is_alike else Wish({})
        self.designing, self._is_ready = Designing(model, wish), True
        if not wish.targets:
            self.designing.aim(0, (model.scales[0].low + model.scales[0].high) / 2)
        self.refresh_bindings()
        return self._search()

    def _search(self) -> None:
        designing = self.designing
        self._is_stale = candidates_in(designing.model) * len(designing.model.scales) > _QUICK_SCORES
        if not self._is_stale:
            designing.take(designing.wish, self._best(PairSearch(designing.model), designing.wish))
        self._draw()
        if self._is_stale and not self._is_searching:
            self._is_searching = True
            self.run_worker(self._catch_up())

    def _best(self, search: PairSearch, wish: Wish) -> list[Suggestion]:
        return search.best(wish, *self._options) if wish.targets else []

    async def _catch_up(self) -> None:
        """A held arrow can outrun a large library's search, so only the latest wish is answered."""

        def progress(done: int, total: int) -> None:
            if not self.is_running:
                raise LabError("The screen is closed.")
            if (text := f"Predicting {total:,} pairs: {done / total:.0%}") != self._progress:
                self._progress = text
                self.app.call_from_thread(self.plain("about").show, text)

        try:
            while self._is_stale:
                designing, self._is_stale = self.designing, False
                wish, search = designing.wish, PairSearch(designing.model, progress)
                designing.take(wish, await asyncio.to_thread(self._best, search, wish))
                self._draw()
        except LabError as error:
            self.plain("verdict").show(str(error))
        finally:
            self._is_searching = False

    def on_resize(self) -> None:
        if self._is_ready:
            self.call_after_refresh(self._draw)

    def _draw(self) -> None:
        designing, width = self.designing, max(self.query_one("#choosing").size.width, 44)
        model, wish, choice = designing.model, designing.wish, designing.choice
        self.plain("simulated").show("SIMULATED" * model.simulated)
        self.plain("about").show(f"{len(model.offered_lab):,} samples · ● wanted, ━ predicted")
        lows, highs = zip(*((scale.low_word, scale.high_word or scale.name) for scale in model.scales), strict=True)
        words = min(max(map(cell_len, lows)), _LONGEST_WORD), min(max(map(cell_len, highs)), _LONGEST_WORD)
        track = min(max(width - sum(words) - 26, 9), 33)
        scales = self.query_one(Options)
        highlighted, scrolled = scales.highlighted or 0, scales.scroll_y
        scales.set_options(swatches.scale_line(s, n, wish, choice, words, track) for n, s in enumerate(model.scales))
        scales.highlighted, scales.scroll_y = min(highlighted, len(model.scales) - 1), scrolled
        colours = [
            swatches.colour_line(colour, side == designing.side, choice.places[side] == wish.fixed, width)
            for side, colour in enumerate(choice.colours)
        ]
        picked = designing.number if designing.own is None else None
        rows = [swatches.suggestion_line(n + 1, each, n == picked, width) for n, each in enumerate(designing.found)]
        room = max(self.query_one("#suggestions").size.height, 1)
        self.query_one("#colours", Static).update(Text("\n").join(colours))
        self.query_one("#suggestions", Static).update(
            Text("\n").join(rows[max((picked or 0) + 1 - room, 0) :]), layout=False
        )
        if (size := (frame := self.query_one(swatches.PictureWidget)).size).area > 20:
            labs = np.array([colour.lab for colour in choice.colours])
            frame.show(choices.picture(labs, size.width, 2 * size.height, self._regions, _GROUND_RGB))
        self.plain("verdict").show("" if designing.own else designing.verdict)
        of_pairs = "c other colour · f fix · w swap · " * model.paired
        self.plain("more-keys").show(f"{of_pairs}l a b less, L A B more · g name · m mask")

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        return self._is_ready and (self.designing.model.paired or action not in ("other", "fix", "swap"))

    @property
    def _place(self) -> int:
        return self.query_one(Options).highlighted or 0

    def action_move(self, steps: int) -> None:
        self.designing.move(self._place, steps)
        self._search()

    def action_free(self) -> None:
        if self._place in self.designing.wish.targets:
            self.designing.aim(self._place, None)
        else:
            self.designing.move(self._place, 0)
        self._search()

    def action_weigh(self, factor: float) -> None:
        self.designing.weigh(self._place, factor)
        self._search()

    def action_pick(self, by: int) -> None:
        self.designing.pick(by)
        self._draw()

    def action_other(self) -> None:
        self.designing.side = 1 - self.designing.side
        self._draw()

    def action_fix(self) -> None:
        place = self.designing.choice.places[self.designing.side]
        self.designing.fix(None if place == self.designing.wish.fixed else place)
        self._search()

    def action_swap(self) -> None:
        self.designing.swap()
        self._draw()

    def action_nudge(self, axis: int, way: int) -> None:
        try:
            self.designing.nudge(axis, way)
        except InputError as error:
            return self.plain("verdict").show(str(error))
        return self._draw()

    def on_option_list_option_selected(self) -> None:
        scale = self.designing.model.scales[place := self._place]

        async def aim(text: str) -> None:
            score = number(text, "The score")
            self.designing.aim(place, None if score is None else target_of([scale], scale.name, score)[1])
            self._search()

        title = f"{scale.name}, from {scale.low:g} to {scale.high:g}. Leave it empty for any."
        self.app.push_screen(Form(title, [Field("Score")], aim))

    def action_name(self) -> None:
        async def put(name: str) -> None:
            self.designing.put(place := self.designing.model.library.place(name))
            if not self.designing.model.paired:
                return self._draw()
            self.designing.fix(place)
            return self._search()

        self.app.push_screen(Form("Use a sample that you have in mind.", [Field("Its name")], put))

    def action_mask(self) -> None:
        async def read(text: str) -> None:
            self._regions = await asyncio.to_thread(read_regions, _path(text)) if text.strip() else None
            self._draw()

        title = "An image in which each flat colour is a region. Leave it empty for the vessel."
        self.app.push_screen(Form(title, [Field("Mask")], read))

    def action_save(self) -> None:
        designing, folder = self.designing, (self.model_path or Path()).parent
        chosen = answered(designing.model, designing.wish, [designing.choice])

        async def save(text: str) -> None:
            try:
                await asyncio.to_thread(draw_suggestions, chosen, _path(text), self._regions)
            except OSError as error:
                raise LabError(f"{error}. Check the path.") from error
            self.plain("verdict").show(f"Saved {_path(text)}.")

        new = next(path for n in itertools.count(1) if not (path := folder / f"choice-{n}.png").exists())
        self.app.push_screen(Form("Save a picture of this choice.", [Field("File", str(new))], save))


def _path(text: str) -> Path:
    """Windows copies a path with quotes round it."""
    return Path(text.strip().strip('"')).expanduser()
