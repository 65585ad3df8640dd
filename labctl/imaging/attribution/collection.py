"""A folder for each painter, read as works. The images of one work are never parted by a split."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...errors import InputError
from ...formats.images import image_files
from . import duplicates
from .cache import Cache, digest_of
from .spaces import Array, coarsened, detail_of, opened, side_of

Progress = Callable[[str, int, int], object]
"""Is told the step, how much of it is done, and of how much."""
LEAST_WORKS = 3
"""One to learn from, one to choose on and one to test."""
MOST_IMAGES = 10_000
_Item = TypeVar("_Item")


def as_text(words: object) -> str:
    """An archive from another system can leave file names that are not Unicode."""
    return str(words).encode(errors="backslashreplace").decode()


def tracked(items: Sequence[_Item], step: str, progress: Progress) -> Iterator[_Item]:
    for done, item in enumerate(items):
        progress(step, done, len(items))
        yield item


@dataclass(frozen=True)
class Painting:
    file: Path
    name: str
    """Its path within the collection."""
    digest: str
    thumbnail: Array
    side: float

    @property
    def painter(self) -> str:
        return self.name.split("/")[0]

    @property
    def work(self) -> str:
        """The file, or the folder within the painter's that holds it."""
        return "/".join(self.name.split("/")[:2])


@dataclass(frozen=True)
class Truth:
    """For each image, the numbers of its painter and of its work."""

    labels: Array
    works: Array

    @property
    def shares(self) -> Array:
        """Each work counts once, however many images it has."""
        return np.asarray(1 / np.bincount(self.works)[self.works])

    def __getitem__(self, rows: Array) -> "Truth":
        return Truth(self.labels[rows], self.works[rows])


@dataclass(frozen=True)
class Collection:
    paintings: list[Painting]
    painters: list[str]
    truth: Truth
    left_out: dict[str, str]
    """Why, by name."""
    duplicates: list[list[str]]

    @functools.cached_property
    def details(self) -> dict[str, int]:
        """Of each painter's usual image. All images are brought down to the least."""
        sides = np.array([each.side for each in self.paintings])
        return {
            name: detail_of(np.median(sides[self.truth.labels == label])) for label, name in enumerate(self.painters)
        }

    @property
    def detail(self) -> int:
        return min(self.details.values())

    def image(self, painting: Painting) -> Image.Image:
        return coarsened(opened(painting.file), self.detail)


def read_collection(folder: Path, cache: Cache, keep_duplicates: bool, progress: Progress) -> Collection:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds a folder of images for each painter.")
    if len(files := image_files(folder)) > MOST_IMAGES:
        raise InputError(f"{folder} has {len(files):,} images, over the limit of {MOST_IMAGES:,}. Train on a part.")
    paintings, left_out = [], {}
    for file in tracked(files, "reading", progress):
        name = as_text(file.relative_to(folder).as_posix())
        try:
            if file.parent == folder:
                raise InputError("It is in no painter's folder.")
            paintings.append(_painting(file, name, cache))
        except InputError as error:
            left_out[name] = as_text(error)
    painters = sorted({as_text(file.relative_to(folder).parts[0]) for file in files if file.parent != folder})
    if len(painters) < 2:
        raise InputError(
            f"{folder} needs a folder of images for each of two painters or more, and has {len(painters)}."
        )
    pairs = _copies(paintings, progress)
    groups = _groups(pairs, len(paintings))
    if not keep_duplicates:
        for group in groups:
            left_out |= _surplus([paintings[row] for row in group])
    works = _linked(pairs * (not keep_duplicates) + _alike([each.work for each in paintings]), len(paintings))
    kept = [row for row, each in enumerate(paintings) if each.name not in left_out]
    labels = np.array([painters.index(paintings[row].painter) for row in kept], int)
    # A misfiled copy may link two painters' folders, and a work has one painter.
    truth = Truth(labels, np.unique(works[kept] * len(painters) + labels, return_inverse=True)[1])
    _check_enough(painters, truth, left_out, bool(groups) and not keep_duplicates)
    named = [[paintings[row].name for row in group] for group in groups]
    return Collection([paintings[row] for row in kept], painters, truth, left_out, named)


def _painting(file: Path, name: str, cache: Cache) -> Painting:
    digest, image = digest_of(file), functools.cache(lambda: opened(file))
    thumbnail = cache.get(digest, "thumbnail", lambda: duplicates.thumbnail(image()))
    return Painting(file, name, digest, thumbnail, cache.get(digest, "side", lambda: np.array([side_of(image())]))[0])


def _copies(paintings: list[Painting], progress: Progress) -> list[tuple[int, int]]:
    pairs, thumbnails = _alike([each.digest for each in paintings]), np.array([each.thumbnail for each in paintings])
    for pair in duplicates.copies(thumbnails, thumbnails) if paintings else ():
        progress("duplicates", pair[0], len(paintings))
        pairs.append(pair)
    return pairs


def _alike(keys: list[str]) -> list[tuple[int, int]]:
    firsts: dict[str, int] = {}
    return [(row, firsts.setdefault(key, row)) for row, key in enumerate(keys)]


def _linked(pairs: list[tuple[int, int]], count: int) -> Array:
    """A number for each row, which linked rows share."""
    links = coo_array((np.ones(len(pairs)), np.array(pairs, int).reshape(-1, 2).T), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], int)


def _groups(pairs: list[tuple[int, int]], count: int) -> list[Array]:
    numbers = _linked(pairs, count)
    return [np.flatnonzero(numbers == each) for each in np.flatnonzero(np.bincount(numbers) > 1)]


def _surplus(copies: list[Painting]) -> dict[str, str]:
    if len(painters := sorted({each.painter for each in copies})) > 1:
        return {each.name: f"The same picture is filed under {' and '.join(painters)}." for each in copies}
    best = max(copies, key=lambda each: each.file.stat().st_size)
    return {each.name: f"It is a near-duplicate of {best.name}." for each in copies if each is not best}


def _check_enough(painters: list[str], truth: Truth, left_out: dict[str, str], has_copies: bool) -> None:
    counts = Counter(truth.labels[np.unique(truth.works, return_index=True)[1]].tolist())
    if few := {painter: counts[label] for label, painter in enumerate(painters) if counts[label] < LEAST_WORKS}:
        lost = [f"\n  Left out {name}. {why}" for name, why in left_out.items() if name.split("/")[0] in few]
        raise InputError(
            f"Each painter needs {LEAST_WORKS} works, and {', '.join(f'{name} has {n}' for name, n in few.items())}. "
            "A folder within a painter's counts as one work. Add works, or move that painter's folder away."
            + " If near-duplicates are distinct works, give --keep-duplicates." * has_copies
            + "".join(lost[:10])
        )
