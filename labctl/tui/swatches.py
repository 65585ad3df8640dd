"""Scales, swatches and a picture, drawn in a terminal's cells."""

from collections.abc import Sequence

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from ..analysis.semantic.scales import ScoredScale
from ..analysis.semantic.search import SuggestedColour, Suggestion, Wish
from ..formats.images import Bytes
from ..messages.status_text import printable
from .widgets import DIM

_QUIET, _BRIGHT, _WARNING = DIM.variables["text-muted"], "#afaf87", str(DIM.warning)
_FRACTIONS = {1 / 2: "½", 1 / 4: "¼", 1 / 8: "⅛"}


def fitted(text: str, width: int, align: str = "left") -> Text:
    line = Text(printable(text))
    line.truncate(width, overflow="ellipsis")
    line.align("right" if align == "right" else "left", width)
    return line


def scale_line(
    scale: ScoredScale, place: int, wish: Wish, choice: Suggestion, words: tuple[int, int], track: int
) -> Text:
    """The wanted score is a dot, and the choice's interval a bar."""
    target, score, weight = wish.targets.get(place), choice.scores[scale.name], wish.weights.get(place, 1)

    def cell(value: float) -> int:
        return min(max(round((value - scale.low) / scale.span * (track - 1)), 0), track - 1)

    cells = [("━", "") if cell(score.low) <= each <= cell(score.high) else ("·", _QUIET) for each in range(track)]
    if target is not None:
        cells[cell(target)] = "●", _BRIGHT
    return Text.assemble(
        fitted(scale.low_word, words[0], "right"),
        " ",
        *cells,
        " ",
        fitted(scale.high_word or scale.name, words[1]),
        ("    any", _QUIET) if target is None else (f"{scale.written(target):>7}", _BRIGHT),
        (f"{scale.written(score.score):>7}", _WARNING if scale.name in choice.misses else ""),
        (f" ±{scale.written(score.sd)}", _QUIET),
        f" x{_FRACTIONS.get(weight) or format(weight, 'g')}" * (weight != 1 and target is not None),
    )


def colour_line(colour: SuggestedColour, is_active: bool, is_fixed: bool, width: int) -> Text:
    name = f"{colour.role}: " * bool(colour.role) + colour.name
    numbers = " L{:3} a{:4} b{:4}".format(*map(round, colour.lab)) + (" " if colour.in_gamut else "*")
    return Text.assemble(
        ("▸ " if is_active else "  ", _BRIGHT),
        ("██████ ", colour.hex),
        fitted(name, min(width - 34, 28)),
        (numbers, _QUIET),
        ("fixed" * is_fixed, _BRIGHT),
    )


def suggestion_line(number: int, each: Suggestion, is_picked: bool, width: int) -> Text:
    return Text.assemble(
        (f"{'▸' if is_picked else ' '}{number:>2} ", _BRIGHT if is_picked else _QUIET),
        *(("█" * (4 // len(each.colours)), colour.hex) for colour in each.colours),
        " ",
        fitted(each.name, min(width - 28, 35)),
        (f" miss {each.miss:3.0%}" + " not close" * (not each.close), _QUIET if each.close else _WARNING),
    )


class PictureWidget(Widget):
    """Two pixels a cell, one above the other. As lines of its own it is drawn many times sooner than as text."""

    _lines: Sequence[Strip] = ()

    def show(self, pixels: Bytes) -> None:
        rows = [[Color.from_rgb(*each) for each in row] for row in pixels.tolist()]
        self._lines = [
            Strip([Segment("▀", Style.from_color(*each)) for each in zip(uppers, lowers, strict=True)], len(uppers))
            for uppers, lowers in zip(rows[::2], rows[1::2], strict=False)
        ]
        self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else Strip([])
        return line.adjust_cell_length(self.size.width, self.rich_style)
