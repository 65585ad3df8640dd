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
_SECONDS_AN_IMAGE, _SECONDS_A_BYTE = 0.03, 3e-8


def sources_of(images: Any, mask: Path | None) -> list[ImageSource]:
    """From a file, a folder or an array, or from several. A file that is named twice counts once."""
    is_one = isinstance(images, str | os.PathLike) or hasattr(images, "__array_interface__")
    files: dict[Path, Path] = {}
    arrays = []
    for each in [images] if is_one or not isinstance(images, Iterable) else images:
        if isinstance(each, str | os.PathLike):
            files |= {file.resolve(): file for file in _files(Path(each).expanduser())}
        else:
            arrays.append(_picture(each))
    if mask and len(files) > 1:  # masks may lie among the images
        masks = mask.resolve()
        files = {full: file for full, file in files.items() if not full.is_relative_to(masks)} or files
    named: list[tuple[str, Path | Picture]] = [(str(file), file) for file in files.values()]
    named += [(f"array {number}", picture) for number, picture in enumerate(arrays, 1)]
    if not named:
        raise InputError("There are no images. Name a file or a folder.")
    if mask and mask.is_dir():
        found = _masks_in(mask, [*files.values()])
        return [ImageSource(name, image, found.get(name)) for name, image in named]
    if mask and not mask.exists():
        raise InputError(f"The mask {mask} does not exist. Check the path.")
    return [ImageSource(name, image, mask) for name, image in named]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # The parts of an earlier report may lie among them.
    if not (files := [file for file in image_files(path) if not _is_ours(file)]):
        raise InputError(f"{path} holds no images. Their names end in {', '.join(sorted(SUFFIXES))}.")
    return files


def _is_ours(file: Path) -> bool:
    return file.name == "redesign.png" and file.with_name("palette.json").exists()


def _picture(array: Any) -> Picture:
    pixels = np.asarray(array)
    is_rgb = getattr(array, "mode", "RGB") in ("RGB", "RGBA")  # Pillow's CMYK would pass for RGBA
    if not (is_rgb and pixels.dtype == np.uint8 and pixels.ndim == 3 and pixels.shape[2] in (3, 4) and pixels.size):
        raise InputError("Give an image as a path, or as an array of uint8 that is height x width x RGB or RGBA.")
    return Picture(np.ascontiguousarray(pixels[..., :3]), pixels[..., 3] if pixels.shape[2] == 4 else None)


def _masks_in(folder: Path, images: list[Path]) -> dict[str, Path]:
    """Each image's has its name, with any ending. Where images share a name, it is in a folder like theirs too."""

    def key(path: Path) -> str:
        stem = path.stem.casefold()
        return stem if stems[stem] < 2 else f"{path.parent.name.casefold()}/{stem}"

    if any(image.parent.resolve() == folder.resolve() for image in images):
        raise InputError(f"{folder} holds the images themselves. Put the masks in a folder of their own.")
    stems = Counter(image.stem.casefold() for image in images)
    masks = {key(mask): mask for mask in image_files(folder)}
    if not (found := {str(image): masks[key(image)] for image in images if key(image) in masks}):
        raise InputError(
            f"{folder} has no mask for any image. Give each mask its image's name, as robe.png for robe.jpg."
        )
    return found


def analyse_all(
    sources: Sequence[ImageSource], settings: PaletteSettings, preview_side: int | None, jobs: int | None
) -> Iterator[ImagePalette | InputError]:
    """In order, with an error in place of each image that cannot be used."""
    size = sum(each.image.stat().st_size for each in sources if isinstance(each.image, Path) and each.image.is_file())
    is_brief = _SECONDS_AN_IMAGE * len(sources) + _SECONDS_A_BYTE * size < _WORTH_WORKERS_S
    if len(sources) == 1 or jobs == 1 or (is_brief and jobs is None):
        yield from (_attempt(source, settings, preview_side) for source in sources)
        return
    import joblib

    cores = joblib.cpu_count()  # more workers would be no quicker, and each takes its own memory
    workers = joblib.Parallel(min(jobs or cores, cores, len(sources)), return_as="generator")
    yield from workers(joblib.delayed(_attempt)(source, settings, preview_side) for source in sources)


def _attempt(source: ImageSource, settings: PaletteSettings, preview_side: int | None) -> ImagePalette | InputError:
    try:
        return analyse(source, settings, preview_side)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the pixels
