"""Finding the images and their masks, and working through them on all cores."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats.images import SUFFIXES, Picture, image_files
from .image import ImagePalette, ImageSource, analyse
from .settings import PaletteSettings

_WORTH_WORKERS_S = 1.5
"""Starting them takes about a third of this."""
_SECONDS_AN_IMAGE = 0.03
_SECONDS_A_BYTE = 3e-8


def sources_of(images: Any, mask: Path | None) -> list[ImageSource]:
    """List the images in a file, a folder or an array, or in several, each with its mask."""
    files, arrays = _files_and_arrays(images)
    if mask and len(files) > 1:
        files = _without_masks(files, mask)
    named: list[tuple[str, Path | Picture]] = [(str(file), file) for file in files]
    named += [(f"array {number}", picture) for number, picture in enumerate(arrays, 1)]
    if not named:
        raise InputError("There are no images. Name a file or a folder.")
    if mask and mask.is_dir():
        masks = _masks_in(mask, files)
        return [ImageSource(name, image, masks.get(name)) for name, image in named]
    if mask and not mask.exists():
        raise InputError(f"The mask {mask} does not exist. Check the path.")
    return [ImageSource(name, image, mask) for name, image in named]


def _files_and_arrays(images: Any) -> tuple[list[Path], list[Picture]]:
    """Sort what the user gave into image files and arrays. A file that is named twice counts once."""
    is_one = isinstance(images, str | os.PathLike) or hasattr(images, "__array_interface__")
    if is_one or not isinstance(images, Iterable):
        images = [images]
    files: dict[Path, Path] = {}
    arrays = []
    for image in images:
        if isinstance(image, str | os.PathLike):
            for file in _files(Path(image).expanduser()):
                files[file.resolve()] = file
        else:
            arrays.append(_picture(image))
    return list(files.values()), arrays


def _without_masks(files: list[Path], mask: Path) -> list[Path]:
    """Leave out masks that lie among the images, unless no image would be left."""
    resolved_mask = mask.resolve()
    others = [file for file in files if not file.resolve().is_relative_to(resolved_mask)]
    return others or files


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in image_files(path) if not _is_from_a_report(file)]
    if not files:
        raise InputError(f"{path} holds no images. Their names end in {', '.join(sorted(SUFFIXES))}.")
    return files


def _is_from_a_report(file: Path) -> bool:
    return file.name == "redesign.png" and file.with_name("palette.json").exists()


def _picture(array: Any) -> Picture:
    pixels = np.asarray(array)
    is_rgb = getattr(array, "mode", "RGB") in ("RGB", "RGBA")  # Pillow's CMYK would pass for RGBA
    has_image_shape = pixels.ndim == 3 and pixels.shape[2] in (3, 4) and pixels.size > 0
    if not (is_rgb and has_image_shape and pixels.dtype == np.uint8):
        raise InputError("Give an image as a path, or as an array of uint8 that is height x width x RGB or RGBA.")
    alpha = pixels[..., 3] if pixels.shape[2] == 4 else None
    return Picture(np.ascontiguousarray(pixels[..., :3]), alpha)


def _masks_in(folder: Path, images: list[Path]) -> dict[str, Path]:
    """Find each image's mask, which has the image's name with any ending.

    Where images share a name, the mask's folder must be named as its image's is too.
    """
    if any(image.parent.resolve() == folder.resolve() for image in images):
        raise InputError(f"{folder} holds the images themselves. Put the masks in a folder of their own.")
    images_by_stem = Counter(image.stem.casefold() for image in images)

    def key(path: Path) -> str:
        stem = path.stem.casefold()
        return stem if images_by_stem[stem] < 2 else f"{path.parent.name.casefold()}/{stem}"

    masks = {key(mask): mask for mask in image_files(folder)}
    found = {str(image): masks[key(image)] for image in images if key(image) in masks}
    if not found:
        raise InputError(
            f"{folder} has no mask for any image. Give each mask its image's name, as robe.png for robe.jpg."
        )
    return found


def analyse_all(
    sources: Sequence[ImageSource], settings: PaletteSettings, preview_side: int | None, jobs: int | None
) -> Iterator[ImagePalette | InputError]:
    """Yield each image's palette in order, with an error in place of each image that cannot be used."""
    is_brief = _estimated_s(sources) < _WORTH_WORKERS_S
    if len(sources) == 1 or jobs == 1 or (is_brief and jobs is None):
        yield from (_attempt(source, settings, preview_side) for source in sources)
        return
    import joblib

    cores = joblib.cpu_count()  # more workers would be no quicker, and each takes its own memory
    workers = joblib.Parallel(min(jobs or cores, cores, len(sources)), return_as="generator")
    yield from workers(joblib.delayed(_attempt)(source, settings, preview_side) for source in sources)


def _estimated_s(sources: Sequence[ImageSource]) -> float:
    files = [source.image for source in sources if isinstance(source.image, Path)]
    size_bytes = sum(file.stat().st_size for file in files if file.is_file())
    return _SECONDS_AN_IMAGE * len(sources) + _SECONDS_A_BYTE * size_bytes


def _attempt(source: ImageSource, settings: PaletteSettings, preview_side: int | None) -> ImagePalette | InputError:
    try:
        return analyse(source, settings, preview_side)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the pixels
