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
    """The colours of an image or a collection, as `labctl.palette` gives them."""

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
        """Colour by colour, in RGB and in CIEDE2000."""
        return {"rgb": spaces.distances(self.rgb, self.rgb), "de00": spaces.differences(self.rgb, self.rgb)}

    @cached_property
    def ratios_by_image(self) -> Floats:
        """Each colour's share of each image, as image by colour."""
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
        """The network's edges, as pairs of rows."""
        together = self.cooccurrence[self.settings.network]
        return [pair for pair in combinations(range(len(together)), 2) if together[pair] > JOINED_OVER]

    @property
    def families(self) -> list[list[int]]:
        """The rows of each hue family."""
        return hue_families(self.hsv, self.ratios, self.settings.hue_gap_deg, self.settings.families_deg)

    @property
    def tones(self) -> dict[str, list[ImagePalette]]:
        """The cool, warm, mixed and ink-like works, each from the most typical."""
        groups = by_tone([image.tone for image in self.images])
        return {kind: [self.images[row] for row in rows] for kind, rows in groups.items()}

    def paint(self, design: "str | os.PathLike[str] | Regions") -> Redesign:
        """Apply the redesign rule to a mask in which each flat colour is a region."""
        from ..regions import Regions, paint, read_regions

        regions = design if isinstance(design, Regions) else read_regions(Path(design).expanduser())
        rows = choose(self.families, self.ratios, self.cooccurrence[self.settings.network], len(regions))
        return Redesign(regions, rows, paint(regions, self.rgb[rows]))

    def summary(self) -> dict[str, Any]:
        """Give all that `labctl palette --json` prints. It names colours by their numbers, from 1."""
        return {
            "format_version": FORMAT_VERSION,
            "colours": [vars(colour) for colour in self.colours],
            "distances": {name: values.round(3).tolist() for name, values in self.distances.items()},
            "cooccurrence": {name: values.tolist() for name, values in self.cooccurrence.items()},
            "network": self._network_summary(),
            "families": [
                {"colours": [row + 1 for row in rows], "ratio": float(self.ratios[rows].sum())}
                for rows in self.families
            ],
            "quality": vars(self.quality),
            "stability": vars(self.stability) if self.stability else None,
            "tones": {kind: _tone_summary(images) for kind, images in self.tones.items()},
            "redesign": _redesign_summary(self.redesign) if self.redesign else None,
            "panel": self.panel.summary() if self.panel else None,
            "images": list(map(_image_summary, self.images, self.joined)),
            "unreadable": [{"file": file, "problem": problem} for file, problem in self.unreadable.items()],
            "notes": self.notes,
            "settings": asdict(self.settings),
        }

    def _network_summary(self) -> list[dict[str, Any]]:
        together = self.cooccurrence[self.settings.network]
        apart = self.distances["rgb"]
        return [
            {"colours": [i + 1, j + 1], "cooccurrence": together.item(i, j), "distance": apart.item(i, j)}
            for i, j in self.edges
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table of the colours (.csv, .xlsx), the whole summary (.json) or a GIMP palette (.gpl)."""
        file = Path(path).expanduser()
        palette_files.check_name(file)
        colours = [vars(colour) for colour in self.colours]
        match file.suffix.casefold():
            case ".json":
                with replacing(file) as draft:
                    draft.write_text(json.dumps(self.summary(), default=int), encoding="utf-8")
            case ".gpl":
                palette_files.write_gimp(file, colours)
            case _:
                palette_files.write_rows(file, [palette_files.as_row(colour) for colour in colours])


def _tone_summary(images: list[ImagePalette]) -> dict[str, Any]:
    names = [image.name for image in images]
    return {"typical": names[0] if names else None, "files": names}


def _image_summary(image: ImagePalette, joined: Ints) -> dict[str, Any]:
    """Give one image's palette as JSON has it, with the number of the collection's colour that each joined."""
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


def _redesign_summary(redesign: Redesign) -> list[dict[str, Any]]:
    regions = zip(redesign.regions.mask_rgb, redesign.regions.shares.tolist(), redesign.rows, strict=True)
    return [{"mask": spaces.hex_code(rgb), "share": share, "colour": row + 1} for rgb, share, row in regions]
