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

File = str | os.PathLike[str]
_FEW_IMAGES = 12
_LARGE_PREVIEW, _SMALL_PREVIEW = 480, 200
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
    """Of a file, a folder or an array of RGB or RGBA bytes, or of several. The options are `labctl palette`'s."""
    settings = PaletteSettings(
        colours, each, within, elbow_to, background, network, hue_gap_deg, tuple(families_deg), resamples, seed
    )
    if not (jobs is None or jobs >= 1):
        raise InputError("--jobs is a number of processes. Give 1 or more, or leave it out to use every core.")
    sources = batch.sources_of(images, _path(mask) if mask else None)
    if regions:  # which may lie among the images
        sources = [each for each in sources if Path(each.name).resolve() != _path(regions).resolve()] or sources
    if len(sources) == 1 and colours and (each or within):
        raise InputError("--colours, --each and --within all say how many colours one image has. Give one.")
    # Whatever may be refused comes before the long work.
    reviewed = expert_panel(panel) if isinstance(panel, str | os.PathLike) else panel
    if regions:
        from ..imaging.regions import read_regions

        design = read_regions(_path(regions))
    if report:
        from ..report import document, palette_page

        document.parts_beside(_path(report))
    preview_side = (_LARGE_PREVIEW if len(sources) <= _FEW_IMAGES else _SMALL_PREVIEW) if report else None
    with _threads().limit(limits=1):  # the products are too small to share, and sums keep their order
        found = replace(_gather(sources, settings, preview_side, jobs, progress), panel=reviewed)
    if regions:
        found = replace(found, redesign=found.paint(design))
        if len(design) < len(found.families):
            found.notes.append(
                f"The design has fewer regions than the palette's {len(found.families)} hue families, "
                "so the smallest families are left out."
            )
    if report:
        palette_page.write(found, _path(report))
    return found


def expert_panel(
    ratings: File | Mapping[str, Sequence[int]],
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> "Panel":
    """From a table, or from each criterion's grades, of 5 down to 1, with the experts in one order."""
    from ..formats.panel_table import PanelRatings, read_panel
    from ..formats.sheets import Dialect
    from ..imaging.palettes.panel import review

    if isinstance(ratings, str | os.PathLike):
        return review(read_panel(_path(ratings), Dialect(separator, decimal_mark, sheet)))
    grades = {str(criterion): [*each] for criterion, each in ratings.items()}
    counts = {len(each) for each in grades.values()}
    if len(counts) != 1 or min(counts) < 2 or not all(g in (1, 2, 3, 4, 5) for each in grades.values() for g in each):
        raise InputError("Give each criterion a whole grade of 1 to 5 from each expert, and two experts or more.")
    return review(PanelRatings([*grades], np.array([*grades.values()], float).T))


def _path(file: File) -> Path:
    return Path(file).expanduser()


def _gather(
    sources: list[ImageSource],
    settings: PaletteSettings,
    preview_side: int | None,
    jobs: int | None,
    progress: Callable[[int, int], None] | None,
) -> Palette:
    images, unreadable = list[ImagePalette](), dict[str, str]()
    for source, outcome in zip(sources, batch.analyse_all(sources, settings, preview_side, jobs), strict=True):
        if isinstance(outcome, InputError):
            unreadable[source.name] = str(outcome)
        else:
            images.append(outcome)
        if progress:
            progress(len(images) + len(unreadable), len(sources))
    if not images:
        lead = f"None of the {len(sources)} images can be used. " * (len(sources) > 1)
        raise InputError(lead + unreadable[sources[0].name])
    whole, joined = collection.combine(images, settings.colours, settings.seed)
    stability = None
    if len(images) > 2 and settings.resamples:
        stability = collection.stability(images, whole.rgb, settings.resamples, settings.seed)
    notes = _notes(sources, images, settings, len(whole.rgb))
    return Palette(
        whole.rgb, whole.ratios, whole.adjacent, whole.quality, images, joined, settings, stability, unreadable, notes
    )


def _notes(sources: list[ImageSource], images: list[ImagePalette], settings: PaletteSettings, count: int) -> list[str]:
    def listed(names: list[str]) -> str:
        return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)

    notes = []
    if settings.colours and count < settings.colours:
        notes.append(f"Only {count} of the {settings.colours} colours asked for can be told apart.")
    if (bare := [source.name for source in sources if not source.mask]) and len(bare) < len(sources):
        notes.append(f"There is no mask for {listed(bare)}.")
    if settings.within and (far := [image.name for image in images if image.quality.error_de00 > settings.within]):
        notes.append(f"{MOST_WITHIN} colours are the most for --within, and too few for {listed(far)}. Raise it.")
    return notes
