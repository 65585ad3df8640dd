"""One image's palette."""

import io
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import InputError
from ...formats.images import Bytes, Picture, read_image
from ...spectrum import Floats
from .background import find_background
from .histogram import BIN_VARIANCE, BINS, Cloud, bin_numbers, histogram
from .kmeans import elbow, squared_errors
from .pixels import Mask, Pixels
from .quality import error_de00, quality
from .settings import PaletteSettings
from .swatches import Swatches, cluster, ratios_of, shares_of_pairs
from .tones import Tone, tone_of

MOST_WITHIN = 32
_FLAT_RMS = 8
"""Of the distance from the mean colour. Under it, an image is one colour and the camera's noise."""


@dataclass(frozen=True)
class ImageSource:
    """An image to analyse, and its mask."""

    name: str
    image: Path | Picture
    mask: Path | None = None


@dataclass(frozen=True)
class Preview:
    """A small picture of an image and of its colours' places. It is compressed, since a report may hold thousands."""

    photograph_jpeg: bytes
    labels_png: bytes
    """Each pixel's colour, from 0. The number after the last is background."""


@dataclass(frozen=True, eq=False)
class ImagePalette(Swatches):
    """The colours of one image, and how they were found."""

    name: str
    size: tuple[int, int]
    background: str
    """Where it came from: mask, alpha or border. Or else kept, as asked, or none, if none was found."""
    background_share: float
    chosen_by: str
    """How many colours: fixed, elbow, flat or within."""
    squared_errors: Floats | None = field(repr=False)
    """The elbow's curve, for one colour and up, where it was needed or is to be shown."""
    tone: Tone = field(repr=False)
    preview: Preview | None = field(repr=False)


def analyse(source: ImageSource, settings: PaletteSettings, preview_side: int | None = None) -> ImagePalette:
    """Find one image's palette. With `preview_side`, also make what a report shows of it."""
    picture = read_image(source.image) if isinstance(source.image, Path) else source.image
    pixels = Pixels.of(picture, settings.seed)
    del picture  # a large scan takes far more memory than its sample
    began_s = time.perf_counter()
    kept, background = _foreground(pixels, source, settings)
    numbers = bin_numbers(pixels.rgb)
    if kept is not None:
        numbers[~kept] = BINS
    cloud, occupied = histogram(numbers, pixels.rgb)
    if not len(cloud):
        raise InputError(f"{source.name} is wholly transparent. Check how it was exported.")

    count, chosen_by, errors = _choose_count(cloud, settings)
    rgb, labels = cluster(cloud, count, settings.seed, BIN_VARIANCE)
    seconds = time.perf_counter() - began_s
    if preview_side and errors is None:
        errors = squared_errors(cloud, settings.elbow_to, settings.seed)

    label_of_bin = np.full(BINS + 1, len(rgb), np.uint8)
    label_of_bin[occupied] = labels
    pixel_labels = label_of_bin.take(numbers)
    return ImagePalette(
        rgb=rgb,
        ratios=ratios_of(cloud, labels),
        adjacent=shares_of_pairs(pixels.adjacent(pixel_labels, len(rgb))),
        quality=quality(cloud, rgb, labels, seconds),
        name=source.name,
        size=pixels.size,
        background=background,
        background_share=1 - float(cloud.weights.sum()) / numbers.size,
        chosen_by=chosen_by,
        squared_errors=errors,
        tone=tone_of(cloud),
        preview=_preview(pixels.rgb, pixel_labels, preview_side) if preview_side else None,
    )


def _foreground(pixels: Pixels, source: ImageSource, settings: PaletteSettings) -> tuple[Mask | None, str]:
    """Mark the exhibit's pixels, or give None for all of them, and say where the background came from."""
    if source.mask:
        kept = pixels.read_mask(source.mask)
        if pixels.opaque is not None:
            kept = kept & pixels.opaque
        return kept, "mask"
    if pixels.opaque is not None:
        return pixels.opaque, "alpha"
    if settings.background == "keep":
        return None, "kept"
    background = find_background(pixels.rgb, settings.seed, only_plain=settings.background == "auto")
    if background is None:
        return None, "none"
    return ~background, "border"


def _choose_count(cloud: Cloud, settings: PaletteSettings) -> tuple[int, str, Floats | None]:
    """Choose how many colours an image has. Give the count, the rule, and the elbow's curve if that is the rule."""
    if settings.colours_each:
        return settings.colours_each, "fixed", None
    if settings.within:
        for count in range(1, min(MOST_WITHIN, len(cloud)) + 1):
            rgb, labels = cluster(cloud, count, settings.seed, BIN_VARIANCE)
            if error_de00(cloud, rgb, labels) <= settings.within:
                break
        return count, "within", None
    errors = squared_errors(cloud, settings.elbow_to, settings.seed)
    if errors[0] < _FLAT_RMS**2:
        return 1, "flat", errors
    return elbow(errors), "elbow", errors


def _preview(rgb: Bytes, labels: Bytes, side: int) -> Preview:
    photograph = Image.fromarray(rgb)
    photograph.thumbnail((side, side))
    jpeg = io.BytesIO()
    photograph.save(jpeg, "JPEG", quality=85)
    png = io.BytesIO()
    Image.fromarray(labels).resize(photograph.size, Image.Resampling.NEAREST).save(png, "PNG")
    return Preview(jpeg.getvalue(), png.getvalue())
