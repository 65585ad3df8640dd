"""Photographs and scans, as upright sRGB pixels."""

import io
import logging
import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, TiffImagePlugin, UnidentifiedImageError

from ..errors import InputError
from ..light.differences import encode_srgb

Bytes = NDArray[np.uint8]

MAX_MEGAPIXELS = 175
"""Above the largest camera backs, and below the size at which Pillow itself refuses."""
_LONGEST_SIDE = 1_000_000  # as in libpng; each row costs memory, however short it is
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2"}
_UNREAD_SUFFIXES = {".heic", ".heif", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".iiq"}
_FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000"]
_PILLOW_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    TypeError,
    IndexError,
    RuntimeError,
    MemoryError,
    struct.error,
)
"""What Pillow raises for a damaged file."""
_STRIP_PIXELS = 1 << 20
_SRGB = ImageCms.createProfile("sRGB")
_ADOBE_TO_SRGB = np.array([[1.39836, -0.39836, 0], [0, 1, 0], [0, -0.04293, 1.04293]], np.float32)
_ADOBE_GAMMA = 563 / 256
_EXIF_UNCALIBRATED = 0xFFFF
_EXIF_ADOBE_RGB = "R03"
_TIFF_SEPARATE_PLANES = 2
_TIFF_WHITE_IS_ZERO = 0
_ICC_SIGNATURE = slice(36, 40)
_ICC_COLOUR_SPACE = slice(16, 20)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    """An image's pixels, upright and with 8 bits."""

    rgb: Bytes
    """Height x width x 3, in sRGB."""
    alpha: Bytes | None
    """Height x width. None where the whole image is opaque."""


def image_files(folder: Path) -> list[Path]:
    """List the images in a folder and the folders below it, by name. Hidden files and folders are left out."""
    files = [path for path in folder.rglob("*") if not _is_hidden(path.relative_to(folder)) and path.is_file()]
    files.sort(key=lambda path: path.parts)
    images = [path for path in files if path.suffix.lower() in SUFFIXES]
    _warn_of_unread_files(folder, files, images)
    return images


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _warn_of_unread_files(folder: Path, files: list[Path], images: list[Path]) -> None:
    """Warn of photographs in formats that cannot be read, unless a copy in another format lies beside each."""
    stems = {path.with_suffix("") for path in images}
    unread = [path for path in files if path.suffix.lower() in _UNREAD_SUFFIXES and path.with_suffix("") not in stems]
    if unread:
        words = "%s: raw, HEIC and Photoshop files are left out: %d in all, such as %s. Save them as JPEG or TIFF."
        _log.warning(words, folder, len(unread), unread[0].name)


def read_image(path: Path | str, *, longest_side: int | None = None) -> Picture:
    """Read an image as sRGB, which a file with no colour profile is taken to be.

    `longest_side` shrinks a larger image, and enlarges none.
    """
    too_large = f"{path} is over the limit of {MAX_MEGAPIXELS} megapixels. Save a smaller copy."
    try:
        with warnings.catch_warnings(), Path(path).open("rb") as file:
            warnings.filterwarnings("ignore", module=r"PIL\.")  # of sizes within our limit, and of odd metadata
            image = _open(file)
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise InputError(too_large)
            if max(image.size) > _LONGEST_SIDE:
                raise InputError(f"{path} has a side of over {_LONGEST_SIDE:,} pixels. Save a smaller copy.")
            if longest_side:
                image.draft(None, _size_within(image.size, 2 * longest_side))
            ImageOps.exif_transpose(image, in_place=True)
            picture = _to_picture(image, path)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is no image that labctl reads. Save it as JPEG, PNG or TIFF, with 8 or 16 bits."
        ) from error
    except ImageCms.PyCMSError as error:
        raise InputError(f"{path} has a damaged colour profile. Export it again, in sRGB.") from error
    except _PILLOW_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error) or "it needs more memory than there is"
        raise InputError(f"{path} cannot be read: {cause}. Check the path, and that the file is whole.") from error
    return _shrink(picture, longest_side) if longest_side else picture


def _open(file: IO[bytes]) -> Image.Image:
    """Open an image with a decoder that reads it rightly."""
    image = Image.open(file, formats=_FORMATS)
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) != _TIFF_SEPARATE_PLANES:
        return image
    # Pillow's own decoder takes a TIFF's separate planes of 16 bits for 8, and says nothing.
    before = TiffImagePlugin.READ_LIBTIFF
    TiffImagePlugin.READ_LIBTIFF = True
    try:
        return Image.open(file, formats=_FORMATS)
    finally:
        TiffImagePlugin.READ_LIBTIFF = before


def _size_within(size: tuple[int, int], longest_side: int) -> tuple[int, int]:
    scale = min(1, longest_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrink(picture: Picture, longest_side: int) -> Picture:
    pixels = picture.rgb if picture.alpha is None else np.dstack([picture.rgb, picture.alpha])
    image = Image.fromarray(pixels)
    small = np.array(image.resize(_size_within(image.size, longest_side), Image.Resampling.BICUBIC, reducing_gap=3))
    alpha = None if picture.alpha is None else small[..., 3].copy()
    return Picture(np.ascontiguousarray(small[..., :3]), alpha)


def _to_picture(image: Image.Image, path: Path | str) -> Picture:
    """Convert an image a strip at a time, so that a large scan is held twice at most."""
    if image.mode in ("I", "F"):
        raise InputError(f"{path} has signed or 32-bit values, with no fixed white. Save it with 8 or 16 bits.")
    to_srgb = _srgb_converter(image, path)
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    alpha = np.empty(rgb.shape[:2], np.uint8) if image.has_transparency_data else None
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if image.mode.startswith("I;16"):
            strip = _eight_bit_grey(strip, image)
        if alpha is not None:
            strip = strip.convert("RGBA")
            alpha[top : top + rows] = np.asarray(strip.getchannel("A"))
        rgb[top : top + rows] = np.asarray(to_srgb(strip))
    return Picture(rgb, alpha if alpha is not None and alpha.min() < 255 else None)


def _eight_bit_grey(strip: Image.Image, image: Image.Image) -> Image.Image:
    """Scale a strip of deep grey to 8 bits, with alpha. Pillow's own conversion clips at 255."""
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    deep = np.asarray(strip)
    grey = np.rint(deep * (255 / (2**bits - 1)))
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
        grey = 255 - grey
    alpha = np.where(deep == image.info.get("transparency", -1), 0, 255)
    return Image.fromarray(np.dstack([grey, alpha]).astype(np.uint8))


def _srgb_converter(image: Image.Image, path: Path | str) -> Callable[[Image.Image], Image.Image]:
    """Make the conversion to sRGB: relative colorimetric with black-point compensation, as image editors have it."""
    mode = _profile_mode(image)
    if mode is None:
        if image.mode == "CMYK":
            _log.warning("%s is CMYK with no colour profile, so its colours are approximate. Embed one.", path)
        if _is_cameras_adobe_rgb(image):
            return _from_adobe_rgb
        return lambda strip: strip.convert("RGB")
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
    if mode == "L":
        flags |= ImageCms.Flags.NOOPTIMIZE
    transform = ImageCms.buildTransform(
        io.BytesIO(image.info["icc_profile"]),
        _SRGB,
        mode,
        "RGB",
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        flags,
    )
    return lambda strip: transform.apply(strip.convert(mode))


def _is_cameras_adobe_rgb(image: Image.Image) -> bool:
    """Recognise a photograph from a camera that is set to Adobe RGB. It embeds no profile, and says so in EXIF."""
    exif = image.getexif()
    photo = exif.get_ifd(ExifTags.IFD.Exif)
    if image.mode != "RGB" or photo.get(ExifTags.Base.ColorSpace) != _EXIF_UNCALIBRATED:
        return False
    if ExifTags.IFD.Interop not in photo:
        return False
    return exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == _EXIF_ADOBE_RGB


def _from_adobe_rgb(strip: Image.Image) -> Image.Image:
    linear_by_code = np.linspace(0, 1, 256, dtype=np.float32) ** _ADOBE_GAMMA
    linear = (linear_by_code.take(np.asarray(strip)) @ _ADOBE_TO_SRGB.T).clip(0, 1)
    return Image.fromarray(np.rint(255 * encode_srgb(linear)).astype(np.uint8))


def _profile_mode(image: Image.Image) -> str | None:
    """Find the mode that the embedded profile describes. One left over from another colour model describes none."""
    profile = image.info.get("icc_profile")
    if not profile or image.mode == "LAB":
        return None
    if profile[_ICC_SIGNATURE] != b"acsp":
        raise ImageCms.PyCMSError
    colour_space = profile[_ICC_COLOUR_SPACE]
    if image.mode == "CMYK":
        return "CMYK" if colour_space == b"CMYK" else None
    if colour_space == b"RGB ":
        return "RGB"
    if colour_space == b"GRAY" and Image.getmodebase(image.mode) == "L":
        return "L"
    return None
