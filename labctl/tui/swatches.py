"""Scales, swatches and a picture, drawn in a terminal's cells."""

from collections.abc import Sequence
from typing import Literal

from rich.cells import cell_len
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

_QUIET = DIM.variables["text-muted"]
_BRIGHT = "#afaf87"
_WARNING = str(DIM.warning)
_FRACTIONS = {1 / 2: "½", 1 / 4: "¼", 1 / 8: "⅛"}
_LONGEST_WORD = 12
_SHORTEST_TRACK = 9
_LONGEST_TRACK = 33
_SCORES_WIDTH = 26
"""What a scale's line needs besides its two words and its track."""
_SUGGESTION_SWATCH_WIDTH = 4


def _fit_to_width(text: str, width: int, align: Literal["left", "right"] = "left") -> Text:
    line = Text(printable(text))
    line.truncate(width, overflow="ellipsis")
    line.align(align, width)
    return line


def scale_lines(scales: Sequence[ScoredScale], wish: Wish, choice: Suggestion, width: int) -> list[Text]:
    """Draw a line for each scale: a track between its two words, and then its wanted and predicted scores."""
    low_words = [scale.low_word for scale in scales]
    high_words = [scale.high_word or scale.name for scale in scales]
    low_width = min(max(map(cell_len, low_words)), _LONGEST_WORD)
    high_width = min(max(map(cell_len, high_words)), _LONGEST_WORD)
    track_width = min(max(width - low_width - high_width - _SCORES_WIDTH, _SHORTEST_TRACK), _LONGEST_TRACK)
    lines = []
    for index, scale in enumerate(scales):
        target = wish.targets.get(index)
        line = Text.assemble(
            _fit_to_width(low_words[index], low_width, "right"),
            " ",
            _track(scale, target, choice, track_width),
            " ",
            _fit_to_width(high_words[index], high_width),
            _scores(scale, target, wish.weights.get(index, 1), choice),
        )
        lines.append(line)
    return lines


def _track(scale: ScoredScale, target: float | None, choice: Suggestion, width: int) -> Text:
    """Draw the wanted score as a dot, and the choice's interval as a bar."""

    def cell_of(score: float) -> int:
        cell = round((score - scale.low) / scale.span * (width - 1))
        return min(max(cell, 0), width - 1)

    predicted = choice.scores[scale.name]
    cells = [("·", _QUIET)] * width
    for cell in range(cell_of(predicted.low), cell_of(predicted.high) + 1):
        cells[cell] = ("━", "")
    if target is not None:
        cells[cell_of(target)] = ("●", _BRIGHT)
    return Text.assemble(*cells)


def _scores(scale: ScoredScale, target: float | None, weight: float, choice: Suggestion) -> Text:
    """Write the wanted score, the predicted one with its SD, and any weight that counts."""
    predicted = choice.scores[scale.name]
    text = Text()
    if target is None:
        text.append("    any", _QUIET)
    else:
        text.append(f"{scale.written(target):>7}", _BRIGHT)
    text.append(f"{scale.written(predicted.score):>7}", _WARNING if scale.name in choice.misses else "")
    text.append(f" ±{scale.written(predicted.sd)}", _QUIET)
    if target is not None and weight != 1:
        text.append(f" x{_FRACTIONS.get(weight) or format(weight, 'g')}")
    return text


def colour_line(colour: SuggestedColour, is_active: bool, is_fixed: bool, width: int) -> Text:
    """Draw one colour of the choice, with its name and CIELAB. A * marks one outside sRGB."""
    name = f"{colour.role}: {colour.name}" if colour.role else colour.name
    lab = " L{:3} a{:4} b{:4}".format(*map(round, colour.lab))
    gamut_mark = " " if colour.in_gamut else "*"
    return Text.assemble(
        ("▸ " if is_active else "  ", _BRIGHT),
        ("██████ ", colour.hex),
        _fit_to_width(name, min(width - 34, 28)),
        (lab + gamut_mark, _QUIET),
        ("fixed" if is_fixed else "", _BRIGHT),
    )


def suggestion_line(number: int, suggestion: Suggestion, is_picked: bool, width: int) -> Text:
    """Draw a suggestion's number, colours and name, and how far it misses the wish."""
    line = Text()
    if is_picked:
        line.append(f"▸{number:>2} ", _BRIGHT)
    else:
        line.append(f" {number:>2} ", _QUIET)
    swatch_width = _SUGGESTION_SWATCH_WIDTH // len(suggestion.colours)
    for colour in suggestion.colours:
        line.append("█" * swatch_width, colour.hex)
    line.append(" ")
    line.append(_fit_to_width(suggestion.name, min(width - 28, 35)))
    if suggestion.close:
        line.append(f" miss {suggestion.miss:3.0%}", _QUIET)
    else:
        line.append(f" miss {suggestion.miss:3.0%} not close", _WARNING)
    return line


class PictureWidget(Widget):
    """A picture with two pixels a cell, one above the other. As strips it is drawn many times sooner than as text."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._strips: list[Strip] = []

    def show(self, pixels: Bytes) -> None:
        rows = pixels.tolist()
        self._strips = [_strip(upper, lower) for upper, lower in zip(rows[::2], rows[1::2], strict=False)]
        self.refresh()

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip([])
        return strip.adjust_cell_length(self.size.width, self.rich_style)


def _strip(upper_row: list[list[int]], lower_row: list[list[int]]) -> Strip:
    """Draw two rows of pixels as half blocks: the upper row in their colour, and the lower in their background's."""
    segments = []
    for upper, lower in zip(upper_row, lower_row, strict=True):
        style = Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower))
        segments.append(Segment("▀", style))
    return Strip(segments, len(segments))
