"""Choices of colour side by side, each on a vessel or on the designer's mask, with its swatches and names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageDraw, PngImagePlugin

from ..errors import InputError
from ..files import check_new, replacing
from ..formats.images import Bytes
from ..light.differences import lab_to_srgb
from ..spectrum import Floats
from .fonts import runs_of
from .regions import BACKGROUND, Regions, paint
from .vessel import ASPECT, vessel

GROUND_RGB = (200, 200, 200)
"""Neutral, so that it tints no colour."""
# In pixels.
_HEIGHT = 640
_WIDTH = round(ASPECT * _HEIGHT)
_MARGIN = 28
_LINE = 26
_SWATCH = 56
_SWATCH_STEP = _SWATCH + 8
_BESIDE_SWATCH = 14
_TEXT_PX = 18

_MOST_IN_A_ROW = 5
_MOST_LETTERS = 300
_INK = "#1d2125"
_QUIET_INK = "#454b52"
_WARNING_INK = "#a33"


class ColourGroup(NamedTuple):
    """Colours to be shown together, their names, and lines of text to go below."""

    labs: Floats
    names: list[str]
    remarks: list[str]


def picture(labs: Floats, width: int, height: int, regions: Regions | None, ground_rgb: Sequence[int]) -> Bytes:
    """Paint the colours on the regions or, with none, on a vase, as large as fits."""
    colours = 255 * lab_to_srgb(labs)[0]
    if regions is None:
        return vessel(colours, min(height, int(width / ASPECT)), ground_rgb)
    mask_height, mask_width = regions.labels.shape
    scale = min(height / mask_height, width / mask_width)
    size = max(round(scale * mask_width), 1), max(round(scale * mask_height), 1)
    stride = max(int(1 / scale / 4), 1)  # a terminal's picture is redrawn at every key
    regions = replace(regions, labels=regions.labels[::stride, ::stride])
    painted = paint(regions, colours)
    painted[regions.labels == BACKGROUND] = ground_rgb
    return np.asarray(Image.fromarray(painted).resize(size, Image.Resampling.HAMMING))


def save(path: Path, choices: Sequence[ColourGroup], title: str, regions: Regions | None, simulated: bool) -> None:
    """Write a PNG of the choices, in rows under the title."""
    check_picture(path)
    sheet = _sheet(choices, title, regions, simulated)
    description = "; ".join(" + ".join(choice.names) for choice in choices)
    if simulated:
        description = f"SIMULATED. {description}"
    about = PngImagePlugin.PngInfo()  # a computer may lack a font for the names, so they are kept here too
    about.add_itxt("Description", description)
    with replacing(path) as draft:
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        sheet.save(draft, "PNG", pnginfo=about, icc_profile=profile, compress_level=3)


def _sheet(choices: Sequence[ColourGroup], title: str, regions: Regions | None, simulated: bool) -> Image.Image:
    """Lay out a cell for each choice: its picture, and a caption below."""
    pictures = [Image.fromarray(picture(choice.labs, _WIDTH, _HEIGHT, regions, GROUND_RGB)) for choice in choices]
    caption_height = max(len(choice.names) * _SWATCH_STEP + len(choice.remarks) * _LINE for choice in choices)
    cell_width = _WIDTH + _MARGIN
    cell_height = pictures[0].height + caption_height + 2 * _MARGIN
    columns = min(len(choices), _MOST_IN_A_ROW)
    rows = math.ceil(len(choices) / columns)
    heading_lines = 2 if simulated else 1
    top = _MARGIN + _LINE * heading_lines
    sheet = Image.new("RGB", (_MARGIN + columns * cell_width, top + rows * cell_height), GROUND_RGB)
    draw = ImageDraw.Draw(sheet)

    _write(draw, _MARGIN, top - _LINE - 8, title, sheet.width - 2 * _MARGIN, _INK)
    if simulated:
        _write(draw, _MARGIN, _MARGIN - 8, "SIMULATED", _WIDTH, _WARNING_INK)
    for number, (choice, image) in enumerate(zip(choices, pictures, strict=True)):
        row, column = divmod(number, columns)
        x = _MARGIN + column * cell_width
        y = top + row * cell_height
        sheet.paste(image, (x + (_WIDTH - image.width) // 2, y))
        _draw_caption(draw, x + 2 * _MARGIN, y + image.height + _MARGIN // 2, choice)
    return sheet


def _draw_caption(draw: ImageDraw.ImageDraw, x: int, y: int, choice: ColourGroup) -> None:
    """Draw a swatch for each colour, with its name and CIELAB beside it, and then the remarks."""
    text_x = x + _SWATCH + _BESIDE_SWATCH
    text_width = _WIDTH - 2 * _SWATCH - _BESIDE_SWATCH
    rgbs, are_outside = lab_to_srgb(choice.labs)
    for name, lab, rgb, is_outside in zip(choice.names, choice.labs, rgbs, are_outside, strict=True):
        fill = tuple(np.rint(255 * rgb).astype(int).tolist())
        draw.rectangle((x, y, x + _SWATCH, y + _SWATCH), fill)
        numbers = "L {:.1f}, a {:z.1f}, b {:z.1f}".format(*lab)
        if is_outside:
            numbers += ", beyond sRGB"
        _write(draw, text_x, y + 4, name, text_width, _INK)
        _write(draw, text_x, y + 4 + _LINE, numbers, text_width, _QUIET_INK)
        y += _SWATCH_STEP
    for line, remark in enumerate(choice.remarks):
        _write(draw, x, y + 4 + line * _LINE, remark, _WIDTH - 2 * _MARGIN, _QUIET_INK)


def _write(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, width: int, ink: str) -> None:
    """Draw one line of text, cut short with dots if it is wider than `width`."""
    text = " ".join(text[:_MOST_LETTERS].split())
    while sum(font.getlength(run) for run, font in runs_of(text, _TEXT_PX)) > width:
        text = text[:-4] + "..."
    for run, font in runs_of(text, _TEXT_PX):
        draw.text((x, y + _TEXT_PX), run, ink, font, anchor="ls")
        x += round(font.getlength(run))


def check_picture(path: Path) -> None:
    """Refuse a name that is not a PNG's, or that is taken."""
    if path.suffix.casefold() != ".png":
        raise InputError(f"{path.name}: end the picture's name with .png.")
    check_new(path)
