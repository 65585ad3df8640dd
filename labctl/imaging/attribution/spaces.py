"""What an extractor is shown: a picture at a working size, in a colour space."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...errors import InputError
from ...formats.images import read_image

Array = NDArray[Any]

SPACES = ("rgb", "hsv", "lab")
SIDE = 224
LEAST_SIDE = 16
_MOST_ASPECT = 9
_LONGEST_VIEW = 2 * SIDE * 3  # of the larger view, at that aspect


def combinations_of(spaces: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Simplest first."""
    return [each for count in range(1, len(spaces) + 1) for each in combinations(spaces, count)]


def opened(file: Path) -> Image.Image:
    """Transparent parts lie on white, since the pixels beneath them are whatever the editor left."""
    picture = read_image(file, longest_side=_LONGEST_VIEW)
    image = Image.fromarray(picture.rgb)
    if min(image.size) < LEAST_SIDE:
        raise InputError(f"{file} is too small or too narrow to show a painter's hand. Use a larger image of the work.")
    if picture.alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, "white"), Image.fromarray(picture.alpha))


def sized(image: Image.Image, side: int) -> Image.Image:
    """With the area of that square and the work's own shape, so that a scroll's strokes are not squashed."""
    stretch = np.clip(image.width / image.height, 1 / _MOST_ASPECT, _MOST_ASPECT) ** 0.5
    return image.resize((round(side * stretch), round(side / stretch)), Image.Resampling.BICUBIC)


def side_of(image: Image.Image) -> float:
    """Of a square with as many pixels."""
    return float(np.sqrt(image.width * image.height))


def detail_of(side: float) -> int:
    """That side to the nearest half octave, up to the larger view's."""
    return round(SIDE * 2 ** min(1, round(2 * np.log2(side / SIDE)) / 2))


def coarsened(image: Image.Image, detail: int) -> Image.Image:
    """Or a scan's sharpness would pass for a painter's manner."""
    return sized(image, detail) if detail_of(side_of(image)) > detail else image


def converted(image: Image.Image, space: str) -> Array:
    """Height x width x 3, in 0..1: H/360, S and V; or L/100, (a + 128)/255 and (b + 128)/255."""
    values = np.asarray(image) / 255
    if space != "rgb":
        import colour

        if space == "hsv":
            values = colour.RGB_to_HSV(values)
        else:
            values = (colour.XYZ_to_Lab(colour.sRGB_to_XYZ(values)) + np.array([0, 128, 128])) / [100, 255, 255]
    return np.asarray(values, np.float32)
