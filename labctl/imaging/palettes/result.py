"""The palette of an image or a collection, with all that is said of it."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...files import replacing
from ...formats import palette_files
from ...spectrum import Floats, Ints
from . import spaces
from .collection import Stability
from .image import ImagePalette
from .redesign import Redesign, choose, hue_families
from .settings import PaletteSettings
from .swatches import Swatches
from .tones import by_tone

if TYPE_CHECKING:  # their imports take longer than a palette
    from ..regions import Regions
    from .panel import Panel

FORMAT_VERSION = 1
PRESENT_OVER = 0.01
JOINED_OVER = 0.3


@dataclass(frozen=True, eq=False)
class Palette(Swatches):
    images: list[ImagePalette] = field(repr=False)
    joined: Sequence[Ints] = field(repr=False)
    """For each image's colours, the rows of the palette's colours that they joined."""
    settings: PaletteSettings = field(repr=False)
    stability: Stability | None = field(repr=False)
    unreadable: dict[str, str]
    """Why each file was left out."""
    notes: list[str]
    redesign: Redesign | None = field(default=None, repr=False)
    panel: "Panel | None" = field(default=None, repr=False)

    @property
    def distances(self) -> dict[str, Floats]:
        return {"rgb": spaces.distances(self.rgb, self.rgb), "de00": spaces.differences(self.rgb, self.rgb)}

    @cached_property
    def ratios_by_image(self) -> Floats:
        """Image by colour."""
        parts = zip(self.joined, self.images, strict=True)
        return np.array([np.bincount(rows, image.ratios, len(self.rgb)) for rows, image in parts])

    @cached_property
    def cooccurrence(self) -> dict[str, Floats]:
        """`adjacent`; that over its largest value for two different colours; and the share of images with both."""
        present = (self.ratios_by_image > PRESENT_OVER).astype(float)
        return {
            "adjacent": self.adjacent,
            "relative": self.adjacent / (np.triu(self.adjacent, 1).max() or 1),
            "images": present.T @ present / len(present),
        }

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The network's, as pairs of rows."""
        together = self.cooccurrence[self.settings.network]
        return [pair for pair in combinations(range(len(together)), 2) if together[pair] > JOINED_OVER]

    @property
    def families(self) -> list[list[int]]:
        return hue_families(self.hsv, self.ratios, self.settings.hue_gap_deg, self.settings.families_deg)

    @property
    def tones(self) -> dict[str, list[ImagePalette]]:
        """The cool, warm, mixed and ink-like works, each from the most typical."""
        groups = by_tone([image.tone for image in self.images])
        return {kind: [self.images[row] for row in rows] for kind, rows in groups.items()}

    def paint(self, design: "str | os.PathLike[str] | Regions") -> Redesign:
        """The redesign rule, on a mask in which each flat colour is a region."""
        from ..regions import Regions, paint, read_regions

        regions = design if isinstance(design, Regions) else read_regions(Path(design).expanduser())
        rows = choose(self.families, self.ratios, self.cooccurrence[self.settings.network], len(regions))
        return Redesign(regions, rows, paint(regions, self.rgb[rows]))

    def summary(self) -> dict[str, Any]:
        """As `labctl palette --json` prints it. It gives colours by their numbers, from 1."""
        together, apart = self.cooccurrence[self.settings.network], self.distances
        return {
            "format_version": FORMAT_VERSION,
            "colours": [vars(colour) for colour in self.colours],
            "distances": {name: values.round(3).tolist() for name, values in apart.items()},
            "cooccurrence": {name: values.tolist() for name, values in self.cooccurrence.items()},
            "network": [
                {"colours": [i + 1, j + 1], "cooccurrence": together.item(i, j), "distance": apart["rgb"].item(i, j)}
                for i, j in self.edges
            ],
            "families": [
                {"colours": [row + 1 for row in rows], "ratio": float(self.ratios[rows].sum())}
                for rows in self.families
            ],
            "quality": vars(self.quality),
            "stability": self.stability and vars(self.stability),
            "tones": {
                kind: {"typical": images[0].name if images else None, "files": [image.name for image in images]}
                for kind, images in self.tones.items()
            },
            "redesign": self.redesign and _of_redesign(self.redesign),
            "panel": self.panel and self.panel.summary(),
            "images": [*map(_of_image, self.images, self.joined)],
            "unreadable": [{"file": file, "problem": problem} for file, problem in self.unreadable.items()],
            "notes": self.notes,
            "settings": asdict(self.settings),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """By its ending: a table of the colours (.csv, .xlsx), the whole summary (.json) or a GIMP palette (.gpl)."""
        palette_files.check_name(file := Path(path).expanduser())
        colours = [vars(colour) for colour in self.colours]
        match file.suffix.casefold():
            case ".json":
                with replacing(file) as draft:
                    draft.write_text(json.dumps(self.summary(), default=int), encoding="utf-8")
            case ".gpl":
                palette_files.write_gimp(file, colours)
            case _:
                palette_files.write_rows(file, [*map(palette_files.as_row, colours)])


def _of_image(image: ImagePalette, joined: Ints) -> dict[str, Any]:
    return {
        "file": image.name,
        "size": [*image.size],
        "background": image.background,
        "background_share": image.background_share,
        "chosen_by": image.chosen_by,
        "squared_errors": None if image.squared_errors is None else image.squared_errors.round(2).tolist(),
        "colours": [vars(each) | {"joins": row + 1} for each, row in zip(image.colours, joined.tolist(), strict=True)],
        "quality": vars(image.quality),
        "tone": vars(image.tone),
    }


def _of_redesign(redesign: Redesign) -> list[dict[str, Any]]:
    regions = zip(redesign.regions.mask_rgb, redesign.regions.shares.tolist(), redesign.rows, strict=True)
    return [{"mask": spaces.hex_code(rgb), "share": share, "colour": row + 1} for rgb, share, row in regions]
