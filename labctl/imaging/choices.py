"""Choices of colour side by side, each on a vessel or on the designer's mask, with its swatches and names."""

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
_HEIGHT, _MARGIN, _LINE, _SWATCH = 640, 28, 26, 56
_TEXT_PX = 18
_MOST_IN_A_ROW = 5
_INK, _QUIET, _MARK = "#1d2125", "#454b52", "#a33"


class Choice(NamedTuple):
    labs: Floats
    names: list[str]
    remarks: list[str]


def picture(labs: Floats, width: int, height: int, regions: Regions | None, ground_rgb: Sequence[int]) -> Bytes:
    """As large as fits."""
    colours = 255 * lab_to_srgb(labs)[0]
    if regions is None:
        return vessel(colours, min(height, int(width / ASPECT)), ground_rgb)
    scale = min(height / regions.labels.shape[0], width / regions.labels.shape[1])
    size = max(round(scale * regions.labels.shape[1]), 1), max(round(scale * regions.labels.shape[0]), 1)
    stride = max(int(1 / scale / 4), 1)  # a terminal's picture is redrawn at every key
    regions = replace(regions, labels=regions.labels[::stride, ::stride])
    painted = paint(regions, colours)
    painted[regions.labels == BACKGROUND] = ground_rgb
    return np.asarray(Image.fromarray(painted).resize(size, Image.Resampling.HAMMING))


def save(path: Path, choices: Sequence[Choice], title: str, regions: Regions | None, simulated: bool) -> None:
    check_picture(path)
    width = round(ASPECT * _HEIGHT)
    pictures = [Image.fromarray(picture(each.labs, width, _HEIGHT, regions, GROUND_RGB)) for each in choices]
    below = max(len(each.names) * (_SWATCH + 8) + len(each.remarks) * _LINE for each in choices) + 2 * _MARGIN
    step, across = (width + _MARGIN, pictures[0].height + below), min(len(choices), _MOST_IN_A_ROW)
    top = _MARGIN + _LINE * (1 + simulated)
    sheet = Image.new("RGB", (_MARGIN + across * step[0], top + -(-len(choices) // across) * step[1]), GROUND_RGB)
    draw = ImageDraw.Draw(sheet)

    def write(x: int, y: int, text: str, room: int, ink: str) -> None:
        text = " ".join(text[:300].split())
        while sum(font.getlength(run) for run, font in runs_of(text, _TEXT_PX)) > room:
            text = text[:-4] + "..."
        for run, font in runs_of(text, _TEXT_PX):
            draw.text((x, y + _TEXT_PX), run, ink, font, anchor="ls")
            x += round(font.getlength(run))

    write(_MARGIN, top - _LINE - 8, title, sheet.width - 2 * _MARGIN, _INK)
    write(_MARGIN, _MARGIN - 8, "SIMULATED" * simulated, width, _MARK)
    for number, (choice, image) in enumerate(zip(choices, pictures, strict=True)):
        x, y = _MARGIN + number % across * step[0], top + number // across * step[1]
        sheet.paste(image, (x + (width - image.width) // 2, y))
        x, y = x + 2 * _MARGIN, y + image.height + _MARGIN // 2
        for name, lab, rgb, is_outside in zip(choice.names, choice.labs, *lab_to_srgb(choice.labs), strict=True):
            draw.rectangle((x, y, x + _SWATCH, y + _SWATCH), tuple(np.rint(255 * rgb).astype(int).tolist()))
            numbers = "L {:.1f}, a {:z.1f}, b {:z.1f}".format(*lab) + ", beyond sRGB" * bool(is_outside)
            for line, (text, ink) in enumerate([(name, _INK), (numbers, _QUIET)]):
                write(x + _SWATCH + 14, y + 4 + line * _LINE, text, width - 2 * _SWATCH - 14, ink)
            y += _SWATCH + 8
        for line, remark in enumerate(choice.remarks):
            write(x, y + 4 + line * _LINE, remark, width - 2 * _MARGIN, _QUIET)
    about = PngImagePlugin.PngInfo()  # a computer may lack a font for the names, so they are kept here too
    about.add_itxt("Description", "SIMULATED. " * simulated + "; ".join(" + ".join(each.names) for each in choices))
    with replacing(path) as draft:
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        sheet.save(draft, "PNG", pnginfo=about, icc_profile=profile, compress_level=3)


def check_picture(path: Path) -> None:
    if path.suffix.casefold() != ".png":
        raise InputError(f"{path.name}: end the picture's name with .png.")
    check_new(path)
