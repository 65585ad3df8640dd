"""`labctl.palette` and `labctl.expert_panel`: the colours of images, and what a panel makes of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ..errors import InputError
from ..imaging.palettes import batch, collection
from ..imaging.palettes.image import MOST_WITHIN, ImagePalette, ImageSource
from ..imaging.palettes.result import Palette
from ..imaging.palettes.settings import PaletteSettings

if TYPE_CHECKING:
    from ..imaging.palettes.panel import Panel
    from ..imaging.regions import Regions

File = str | os.PathLike[str]
_FEW_IMAGES = 12
_LARGE_PREVIEW_PX = 480
_SMALL_PREVIEW_PX = 200
_MOST_NAMES_LISTED = 3
_threads = cache(ThreadpoolController)


def palette(
    images: Any,
    colours: int | None = None,
    *,
    each: int | str | None = None,
    within: float | None = None,
    elbow_to: int = 10,
    background: str = "auto",
    mask: File | None = None,
    network: str = "relative",
    hue_gap_deg: float = 30,
    families_deg: Sequence[float] = (),
    resamples: int = 20,
    seed: int = 0,
    regions: File | None = None,
    panel: "File | Panel | None" = None,
    report: File | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Palette:
    """Find the palette of a file, a folder or an array of RGB or RGBA bytes, or of several.

    The options are `labctl palette`'s.
    """
    settings = PaletteSettings(
        colours, each, within, elbow_to, background, network, hue_gap_deg, tuple(families_deg), resamples, seed
    )
    if jobs is not None and not jobs >= 1:
        raise InputError("--jobs is a number of processes. Give 1 or more, or leave it out to use every core.")
    sources = _sources(images, mask, regions)
    if len(sources) == 1 and colours and (each or within):
        raise InputError("--colours, --each and --within all say how many colours one image has. Give one.")

    # Whatever may be refused comes before the long work.
    reviewed = expert_panel(panel) if isinstance(panel, str | os.PathLike) else panel
    design = _read_design(regions) if regions else None
    preview_side = None
    if report:
        from ..report import document, palette_page

        document.parts_beside(_path(report))
        preview_side = _LARGE_PREVIEW_PX if len(sources) <= _FEW_IMAGES else _SMALL_PREVIEW_PX

    with _threads().limit(limits=1):  # the products are too small to share, and sums keep their order
        found = _analyse(sources, settings, preview_side, jobs, progress)
    found = replace(found, panel=reviewed)
    if design is not None:
        found = _with_redesign(found, design)
    if report:
        palette_page.write(found, _path(report))
    return found


def expert_panel(
    ratings: File | Mapping[str, Sequence[int]],
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> "Panel":
    """Evaluate a panel's ratings: a table, or each criterion's grades of 5 down to 1, with the experts in one order."""
    from ..formats.panel_table import PanelRatings, read_panel
    from ..formats.sheets import Dialect
    from ..imaging.palettes.panel import review

    if isinstance(ratings, str | os.PathLike):
        return review(read_panel(_path(ratings), Dialect(separator, decimal_mark, sheet, columns or {})))
    by_criterion = {str(criterion): list(grades) for criterion, grades in ratings.items()}
    _check_grades(list(by_criterion.values()))
    scores = np.array(list(by_criterion.values()), float).T
    return review(PanelRatings(list(by_criterion), scores))


def _check_grades(rows: list[list[int]]) -> None:
    counts = {len(row) for row in rows}
    is_full_table = len(counts) == 1 and min(counts) >= 2
    if not is_full_table or not all(grade in (1, 2, 3, 4, 5) for row in rows for grade in row):
        raise InputError("Give each criterion a whole grade of 1 to 5 from each expert, and two experts or more.")


def _path(file: File) -> Path:
    return Path(file).expanduser()


def _sources(images: Any, mask: File | None, regions: File | None) -> list[ImageSource]:
    """List the images. The design's file may lie among them, and is left out unless it is the only one."""
    sources = batch.sources_of(images, _path(mask) if mask else None)
    if not regions:
        return sources
    design_file = _path(regions).resolve()
    others = [source for source in sources if Path(source.name).resolve() != design_file]
    return others or sources


def _read_design(file: File) -> "Regions":
    from ..imaging.regions import read_regions

    return read_regions(_path(file))


def _with_redesign(found: Palette, design: "Regions") -> Palette:
    found = replace(found, redesign=found.paint(design))
    if len(design) < len(found.families):
        found.notes.append(
            f"The design has fewer regions than the palette's {len(found.families)} hue families, "
            "so the smallest families are left out."
        )
    return found


def _analyse(
    sources: list[ImageSource],
    settings: PaletteSettings,
    preview_side: int | None,
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
) -> Palette:
    """Find each image's palette, combine them into the collection's, and test its stability."""
    images: list[ImagePalette] = []
    unreadable: dict[str, str] = {}
    for source, outcome in zip(sources, batch.analyse_all(sources, settings, preview_side, jobs), strict=True):
        if isinstance(outcome, InputError):
            unreadable[source.name] = str(outcome)
        else:
            images.append(outcome)
        if progress:
            progress(len(images) + len(unreadable), len(sources))
    if not images:
        problem = unreadable[sources[0].name]
        if len(sources) > 1:
            problem = f"None of the {len(sources)} images can be used. {problem}"
        raise InputError(problem)
    whole, joined = collection.combine(images, settings.colours, settings.seed)
    stability = None
    if len(images) > 2 and settings.resamples:
        stability = collection.stability(images, whole.rgb, settings.resamples, settings.seed)
    notes = _notes(sources, images, settings, len(whole.rgb))
    return Palette(
        whole.rgb, whole.ratios, whole.adjacent, whole.quality, images, joined, settings, stability, unreadable, notes
    )


def _notes(sources: list[ImageSource], images: list[ImagePalette], settings: PaletteSettings, count: int) -> list[str]:
    """Say where the palette falls short of what was asked for."""
    notes = []
    if settings.colours and count < settings.colours:
        notes.append(f"Only {count} of the {settings.colours} colours asked for can be told apart.")
    unmasked = [source.name for source in sources if not source.mask]
    if 0 < len(unmasked) < len(sources):
        notes.append(f"There is no mask for {_listed(unmasked)}.")
    if settings.within:
        far = [image.name for image in images if image.quality.error_de00 > settings.within]
        if far:
            notes.append(f"{MOST_WITHIN} colours are the most for --within, and too few for {_listed(far)}. Raise it.")
    return notes


def _listed(names: list[str]) -> str:
    text = ", ".join(names[:_MOST_NAMES_LISTED])
    if len(names) > _MOST_NAMES_LISTED:
        text += f" and {len(names) - _MOST_NAMES_LISTED} more"
    return text
