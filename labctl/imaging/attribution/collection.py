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
from .spaces import Array, detail_of, limit_detail, open_painting, side_of

Progress = Callable[[str, int, int], object]
"""A function that is told the step, how much of it is done, and of how much."""
LEAST_WORKS = 3
"""One to learn from, one to choose on and one to test."""
MOST_IMAGES = 10_000
_MOST_LEFT_OUT_LISTED = 10
_Item = TypeVar("_Item")


def as_text(words: object) -> str:
    """Escape what is not Unicode, which an archive from another system can leave in file names."""
    return str(words).encode(errors="backslashreplace").decode()


def with_progress(items: Sequence[_Item], step: str, progress: Progress) -> Iterator[_Item]:
    """Yield the items, and report the progress before each."""
    for done, item in enumerate(items):
        progress(step, done, len(items))
        yield item


@dataclass(frozen=True)
class Painting:
    """One image file of a collection."""

    file: Path
    name: str
    """Its path within the collection."""
    digest: str
    thumbnail: Array
    side: float
    """Of a square with as many pixels."""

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
        """Each image's weight, such that a work counts once, however many images it has."""
        return np.asarray(1 / np.bincount(self.works)[self.works])

    def __getitem__(self, rows: Array) -> "Truth":
        return Truth(self.labels[rows], self.works[rows])


@dataclass(frozen=True)
class Collection:
    """The paintings that can be learnt from, and what became of the rest."""

    paintings: list[Painting]
    painters: list[str]
    truth: Truth
    left_out: dict[str, str]
    """Why, by name."""
    duplicates: list[list[str]]

    @functools.cached_property
    def details(self) -> dict[str, int]:
        """The detail of each painter's usual image."""
        sides = np.array([each.side for each in self.paintings])
        return {
            name: detail_of(np.median(sides[self.truth.labels == label])) for label, name in enumerate(self.painters)
        }

    @property
    def detail(self) -> int:
        """The least of the painters' details, to which all images are brought down."""
        return min(self.details.values())

    def image(self, painting: Painting) -> Image.Image:
        return limit_detail(open_painting(painting.file), self.detail)


def read_collection(folder: Path, cache: Cache, keep_duplicates: bool, progress: Progress) -> Collection:
    """Read each painter's folder, leave out what is unreadable or a duplicate, and check that enough remains."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds a folder of images for each painter.")
    files = image_files(folder)
    if len(files) > MOST_IMAGES:
        raise InputError(f"{folder} has {len(files):,} images, over the limit of {MOST_IMAGES:,}. Train on a part.")
    paintings, left_out = _read_paintings(folder, files, cache, progress)
    painters = _painters(folder, files)

    copies = _pairs_of_copies(paintings, progress)
    groups = _groups(copies, paintings)
    same_work = _pairs_with_same_key([painting.work for painting in paintings])
    if not keep_duplicates:
        same_work = copies + same_work
        for group in groups:
            left_out |= _surplus(group)
    works = _components(same_work, len(paintings))

    kept = [row for row, painting in enumerate(paintings) if painting.name not in left_out]
    kept_paintings = [paintings[row] for row in kept]
    truth = _truth(kept_paintings, works[kept], painters)
    _check_enough(painters, truth, left_out, dropped_copies=bool(groups) and not keep_duplicates)
    return Collection(kept_paintings, painters, truth, left_out, [_names(group) for group in groups])


def _read_paintings(
    folder: Path, files: list[Path], cache: Cache, progress: Progress
) -> tuple[list[Painting], dict[str, str]]:
    """Read the files. Give the paintings, and by name the reason for each file that is left out."""
    paintings = []
    left_out = {}
    for file in with_progress(files, "reading", progress):
        name = as_text(file.relative_to(folder).as_posix())
        if file.parent == folder:
            left_out[name] = "It is in no painter's folder."
            continue
        try:
            paintings.append(_painting(file, name, cache))
        except InputError as error:
            left_out[name] = as_text(error)
    return paintings, left_out


def _painting(file: Path, name: str, cache: Cache) -> Painting:
    digest = digest_of(file)
    image = functools.cache(lambda: open_painting(file))  # opened once, and only if the cache lacks something
    thumbnail = cache.get(digest, "thumbnail", lambda: duplicates.thumbnail(image()))
    [side] = cache.get(digest, "side", lambda: np.array([side_of(image())]))
    return Painting(file, name, digest, thumbnail, side)


def _painters(folder: Path, files: list[Path]) -> list[str]:
    painters = sorted({as_text(file.relative_to(folder).parts[0]) for file in files if file.parent != folder})
    if len(painters) < 2:
        raise InputError(
            f"{folder} needs a folder of images for each of two painters or more, and has {len(painters)}."
        )
    return painters


def _names(paintings: list[Painting]) -> list[str]:
    return [painting.name for painting in paintings]


def _pairs_of_copies(paintings: list[Painting], progress: Progress) -> list[tuple[int, int]]:
    """Pair the rows whose files are the same, or show the same picture."""
    if not paintings:
        return []
    pairs = _pairs_with_same_key([painting.digest for painting in paintings])
    thumbnails = np.array([painting.thumbnail for painting in paintings])
    for row, other in duplicates.copies(thumbnails, thumbnails):
        progress("duplicates", row, len(paintings))
        pairs.append((row, other))
    return pairs


def _pairs_with_same_key(keys: list[str]) -> list[tuple[int, int]]:
    """Pair each row with the first that has its key."""
    firsts: dict[str, int] = {}
    pairs = []
    for row, key in enumerate(keys):
        first = firsts.setdefault(key, row)
        pairs.append((row, first))
    return pairs


def _components(pairs: list[tuple[int, int]], count: int) -> Array:
    """Give each row a number, which it shares with all rows that the pairs link it to."""
    links = coo_array((np.ones(len(pairs)), np.array(pairs, int).reshape(-1, 2).T), (count, count))
    _, numbers = connected_components(links, directed=False)
    return np.asarray(numbers, int)


def _groups(pairs: list[tuple[int, int]], paintings: list[Painting]) -> list[list[Painting]]:
    """List the groups of two paintings or more that the pairs link."""
    numbers = _components(pairs, len(paintings))
    groups = []
    for number in np.flatnonzero(np.bincount(numbers) > 1):
        groups.append([paintings[row] for row in np.flatnonzero(numbers == number)])
    return groups


def _surplus(copies: list[Painting]) -> dict[str, str]:
    """Say which copies to leave out, and why: all but the largest file or, if their painters differ, all."""
    painters = sorted({copy.painter for copy in copies})
    if len(painters) > 1:
        return {copy.name: f"The same picture is filed under {' and '.join(painters)}." for copy in copies}
    best = max(copies, key=lambda copy: copy.file.stat().st_size)
    return {copy.name: f"It is a near-duplicate of {best.name}." for copy in copies if copy is not best}


def _truth(paintings: list[Painting], works: Array, painters: list[str]) -> Truth:
    labels = np.array([painters.index(painting.painter) for painting in paintings], int)
    # A misfiled copy may link two painters' folders, and a work has one painter.
    _, works_of_one_painter = np.unique(works * len(painters) + labels, return_inverse=True)
    return Truth(labels, works_of_one_painter)


def _check_enough(painters: list[str], truth: Truth, left_out: dict[str, str], dropped_copies: bool) -> None:
    """Refuse a collection in which a painter has too few works, and say which of their files were left out."""
    _, first_images = np.unique(truth.works, return_index=True)
    works_by_label = Counter(truth.labels[first_images].tolist())
    few = {name: works_by_label[label] for label, name in enumerate(painters) if works_by_label[label] < LEAST_WORKS}
    if not few:
        return
    counts = ", ".join(f"{name} has {count}" for name, count in few.items())
    message = (
        f"Each painter needs {LEAST_WORKS} works, and {counts}. "
        "A folder within a painter's counts as one work. Add works, or move that painter's folder away."
    )
    if dropped_copies:
        message += " If near-duplicates are distinct works, give --keep-duplicates."
    lost = [f"\n  Left out {name}. {why}" for name, why in left_out.items() if name.split("/")[0] in few]
    raise InputError(message + "".join(lost[:_MOST_LEFT_OUT_LISTED]))
