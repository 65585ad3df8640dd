"""What an extractor is shown: a picture at a working size, in a colour space."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...errors import InputError
from ...formats.images import read_image
from ...light.differences import srgb_to_hsv, srgb_to_lab

Array = NDArray[Any]

SPACES = ("rgb", "hsv", "lab")
SIDE = 224
LEAST_SIDE = 16
_MOST_ASPECT = 9
_LONGEST_VIEW = 2 * SIDE * 3  # of the larger view, at that aspect


def combinations_of(spaces: tuple[str, ...]) -> list[tuple[str, ...]]:
    """List every combination of the spaces, simplest first."""
    found: list[tuple[str, ...]] = []
    for count in range(1, len(spaces) + 1):
        found += combinations(spaces, count)
    return found


def open_painting(file: Path) -> Image.Image:
    """Read an image. Transparent parts lie on white, since the pixels beneath them are whatever the editor left."""
    picture = read_image(file, longest_side=_LONGEST_VIEW)
    image = Image.fromarray(picture.rgb)
    if min(image.size) < LEAST_SIDE:
        raise InputError(f"{file} is too small or too narrow to show a painter's hand. Use a larger image of the work.")
    if picture.alpha is None:
        return image
    return Image.composite(image, Image.new("RGB", image.size, "white"), Image.fromarray(picture.alpha))


def resize_to_area(image: Image.Image, side: int) -> Image.Image:
    """Resize to the area of that square but keep the work's shape, so that a scroll's strokes are not squashed."""
    stretch = np.clip(image.width / image.height, 1 / _MOST_ASPECT, _MOST_ASPECT) ** 0.5
    return image.resize((round(side * stretch), round(side / stretch)), Image.Resampling.BICUBIC)


def side_of(image: Image.Image) -> float:
    """Give the side of a square with as many pixels."""
    return float(np.sqrt(image.width * image.height))


def detail_of(side: float) -> int:
    """Round a side to the nearest half octave, up to the larger view's."""
    return round(SIDE * 2 ** min(1, round(2 * np.log2(side / SIDE)) / 2))


def limit_detail(image: Image.Image, detail: int) -> Image.Image:
    """Shrink an image that has more detail than this, or a scan's sharpness would pass for a painter's manner."""
    return resize_to_area(image, detail) if detail_of(side_of(image)) > detail else image


def to_space(image: Image.Image, space: str) -> Array:
    """Convert to height x width x 3 in 0..1: R, G and B; H/360, S and V; or L/100, (a + 128)/255 and (b + 128)/255."""
    values = np.asarray(image) / 255
    if space == "hsv":
        values = srgb_to_hsv(values)
    elif space == "lab":
        lab = srgb_to_lab(values, rounded_matrix=True)
        values = (lab + np.array([0, 128, 128])) / [100, 255, 255]
    return np.asarray(values, np.float32)
