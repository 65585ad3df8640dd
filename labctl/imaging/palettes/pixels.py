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
_OPAQUE_FROM = 128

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
        """Take all of a picture's pixels, or sample about MOST_PIXELS of them."""
        height, width = picture.rgb.shape[:2]
        rng = np.random.default_rng(seed)
        share = math.sqrt(MOST_PIXELS / (height * width))
        rows = _lines(height, share, rng)
        columns = _lines(width, MOST_PIXELS / len(rows) / width, rng)

        def taken(plane: Bytes) -> Bytes:
            return plane if share >= 1 else plane.take(rows, axis=0).take(columns, axis=1)

        opaque = None
        if picture.alpha is not None:
            is_opaque = taken(picture.alpha) >= _OPAQUE_FROM
            if not is_opaque.all():
                opaque = is_opaque
        return cls(taken(picture.rgb), opaque, rows, columns, (width, height))

    def read_mask(self, path: Path) -> Mask:
        """Mark the exhibit's pixels, from a mask that may be at another scale.

        The exhibit is what is opaque in the mask or, with no transparency, what is light.
        """
        mask = read_image(path)
        width, height = self.size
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
        """Count the pairs of 4-neighbours with each two labels, in either order. The label `count` is background."""
        # A pair's code is its place in a table of first label by second. Sampled lines are not all neighbours.
        firsts = labels.astype(np.uint16) * np.uint16(count + 1)
        downward = (firsts[:-1] + labels[1:]).compress(np.diff(self.rows) == 1, axis=0)
        rightward = (firsts[:, :-1] + labels[:, 1:]).compress(np.diff(self.columns) == 1, axis=1)
        cells = (count + 1) ** 2
        counts = np.bincount(downward.ravel(), minlength=cells) + np.bincount(rightward.ravel(), minlength=cells)
        ordered = counts.reshape(count + 1, -1)[:count, :count].astype(float)
        return np.asarray(ordered + ordered.T - np.diag(ordered.diagonal()))


def _lines(length: int, share: float, rng: np.random.Generator) -> Ints:
    """Sample rows or columns: an adjacent pair from each stretch, at random so that no weave beats against them."""
    if share >= 1 or length < 4:
        return np.arange(length)
    edges = np.linspace(0, length, max(2, int(share * length / 2)) + 1).astype(int)
    firsts = rng.integers(edges[:-1], edges[1:] - 1)
    return np.column_stack([firsts, firsts + 1]).ravel()
