"""The pixels of an image that are looked at, and the mask that came with them."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...formats.images import Bytes, Picture, read_image
from ...spectrum import Floats, Ints

MOST_PIXELS = 1_100_000

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Pixels:
    """All of an image or, of a large one, pairs of rows and columns from all over. Shrinking would blend colours."""

    rgb: Bytes
    opaque: Mask | None
    """None where no pixel is transparent."""
    rows: Ints
    columns: Ints
    size: tuple[int, int]
    """The whole image's width and height."""

    @classmethod
    def of(cls, picture: Picture, seed: int) -> "Pixels":
        height, width = picture.rgb.shape[:2]
        rng, share = np.random.default_rng(seed), math.sqrt(MOST_PIXELS / (height * width))
        rows = _lines(height, share, rng)
        columns = _lines(width, MOST_PIXELS / len(rows) / width, rng)

        def taken(plane: Bytes) -> Bytes:
            return plane if share >= 1 else plane.take(rows, axis=0).take(columns, axis=1)

        opaque = None if picture.alpha is None else taken(picture.alpha) >= 128
        return cls(
            taken(picture.rgb), None if opaque is None or opaque.all() else opaque, rows, columns, (width, height)
        )

    def read_mask(self, path: Path) -> Mask:
        """The exhibit is what is opaque in it or, with no transparency, what is light. It may be at another scale."""
        mask, (width, height) = read_image(path), self.size
        mask_height, mask_width = mask.rgb.shape[:2]
        if abs(mask_width * height - mask_height * width) > max(width, height, mask_width, mask_height):
            raise InputError(
                f"The mask {path} is {mask_width} x {mask_height}, and its image {width} x {height}. "
                "Give it the image's shape."
            )
        places = np.ix_(self.rows * mask_height // height, self.columns * mask_width // width)
        levels = mask.rgb[places].max(axis=2) if mask.alpha is None else mask.alpha[places]
        if not levels.any():
            raise InputError(f"The mask {path} keeps nothing. Paint the exhibit white, on black.")
        kept: Mask = levels > levels.max() // 2  # some programs write 0 and 1
        return kept

    def adjacent(self, labels: Bytes, count: int) -> Floats:
        """How many pairs of 4-neighbours have each two labels, in either order. The label `count` is background."""
        below, beside = np.diff(self.rows) == 1, np.diff(self.columns) == 1
        firsts = labels.astype(np.uint16) * np.uint16(count + 1)
        codes = ((firsts[:-1] + labels[1:]).compress(below, 0), (firsts[:, :-1] + labels[:, 1:]).compress(beside, 1))
        counts = np.sum([np.bincount(each.ravel(), minlength=(count + 1) ** 2) for each in codes], axis=0)
        ordered = counts.reshape(count + 1, -1)[:count, :count].astype(float)
        return np.asarray(ordered + ordered.T - np.diag(ordered.diagonal()))


def _lines(length: int, share: float, rng: np.random.Generator) -> Ints:
    """A pair of neighbours from each stretch, placed by chance so that no weave beats against them."""
    if share >= 1 or length < 4:
        return np.arange(length)
    edges = np.linspace(0, length, max(2, int(share * length / 2)) + 1).astype(int)
    firsts = rng.integers(edges[:-1], edges[1:] - 1)
    return np.column_stack([firsts, firsts + 1]).ravel()
