"""The choices that a palette depends on."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

from ...errors import InputError

MOST_COLOURS = 64
MOST_RESAMPLES = 1000
BACKGROUNDS = ("auto", "remove", "keep")
NETWORKS = ("relative", "images")


@dataclass(frozen=True)
class PaletteSettings:
    """The options of `labctl palette`, checked."""

    colours: int | None = None
    """Of the palette, and of each image unless `each` or `within` is given."""
    each: int | str | None = None
    """Of each image: a number, or "elbow"."""
    within: float | None = None
    """Each image gets the fewest colours that leave its pixels this near theirs, in mean CIEDE2000."""
    elbow_to: int = 10
    background: str = "auto"
    network: str = "relative"
    hue_gap_deg: float = 30
    families_deg: tuple[float, ...] = ()
    """The hues at which families part. With none, they part at gaps in hue."""
    resamples: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        _check_whole("--colours", self.colours, 1, MOST_COLOURS)
        if self.each != "elbow":
            _check_whole("--each", self.each, 1, MOST_COLOURS, also=", or elbow")
        _check_whole("--elbow-to", self.elbow_to, 3, MOST_COLOURS)
        _check_whole("--resamples", self.resamples, 0, MOST_RESAMPLES)
        _check_whole("--seed", self.seed, 0, 2**32 - 1)
        _check_word("--background", self.background, BACKGROUNDS)
        _check_word("--network", self.network, NETWORKS)
        if self.within is not None and not 0 < self.within <= 100:
            raise InputError("--within is a colour difference. Give one above 0, and up to 100.")
        if self.within and self.each:
            raise InputError("--each and --within both say how many colours an image has. Give one.")
        if not 0 < self.hue_gap_deg <= 360:
            raise InputError("--hue-gap is an angle. Give one above 0, and up to 360.")
        if self.families_deg and not _are_rising_hues(self.families_deg):
            raise InputError("--families takes two or more rising hues of 0 to 360, like 20,70,180,330.")

    @property
    def colours_each(self) -> int | None:
        """The number of colours of each image, where that is fixed."""
        if self.within or isinstance(self.each, str):
            return None
        return self.each or self.colours


def _check_whole(option: str, value: Any, least: int, most: int, also: str = "") -> None:
    if value is None:
        return
    is_whole = isinstance(value, Integral)
    if not (is_whole and least <= value <= most):
        raise InputError(f"{option} cannot be {value!r}. Give a whole number from {least} to {most}{also}.")


def _check_word(option: str, word: str, words: tuple[str, ...]) -> None:
    if word not in words:
        raise InputError(f"{option} cannot be {word!r}. Give one of: {', '.join(words)}.")


def _are_rising_hues(hues_deg: tuple[float, ...]) -> bool:
    return len(hues_deg) > 1 and all(0 <= low < high <= 360 for low, high in pairwise(hues_deg))
