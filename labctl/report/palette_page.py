"""A palette's report, and its parts."""

import io
from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from ..files import replacing
from ..formats.images import Bytes
from ..formats.palette_files import as_row, write_rows
from ..formats.panel_table import GRADES
from ..imaging.palettes import spaces
from ..imaging.palettes.image import ImagePalette
from ..imaging.palettes.panel import Panel
from ..imaging.palettes.result import JOINED_OVER, Palette
from ..imaging.regions import paint
from . import canvas
from .document import embedded, parts_beside, rendered
from .palette_figures import figures, ink_on

Rows = list[dict[str, Any]]


def write(palette: Palette, path: Path) -> None:
    """Write a palette's page to a new `path`, and its figures and tables into a folder beside it."""
    with canvas.style():
        drawn = {name: canvas.rendered(figure, "svg", False) for name, figure in figures(palette)}
    files = {f"{name}.svg": svg for name, svg in drawn.items()}
    pictures = {name: embedded("svg+xml", svg) for name, svg in drawn.items()}
    if redesign := palette.redesign:
        files["redesign.png"] = _png(Image.fromarray(redesign.image))
        pictures["redesign"] = embedded("png", files["redesign.png"])
        mask = paint(redesign.regions, redesign.regions.mask_rgb)
        pictures["regions"] = embedded("png", _png(Image.fromarray(mask)))
    parts = parts_beside(path)
    facts: dict[str, Any] = {"palette": palette, "figures": pictures, "grades": GRADES, "joined_over": JOINED_OVER}
    facts |= {"name": path.stem, "simulated": False, "parts": parts.name}
    page = rendered("palette.html", facts, ink=ink_on, hex=spaces.hex_code, short=_short, views=_views)
    parts.mkdir(parents=True)
    for name, content in files.items():
        (parts / name).write_bytes(content)
    for name in ("palette.csv", "palette.json", "palette.gpl"):
        palette.save(parts / name)
    for name, rows in _tables(palette):
        write_rows(parts / f"{name}.csv", rows)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _png(image: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", **options)
    return file.getvalue()


def _short(name: str) -> str:
    """Shorten a path to the file and its folder, which often names the painter."""
    return "/".join(PurePath(name).parts[-2:])


def _views(image: ImagePalette) -> dict[str, str]:
    """Embed the photograph, and the same in its palette's colours with a clear background."""
    assert image.preview
    labels = Image.open(io.BytesIO(image.preview.labels_png))
    colours: Bytes = np.vstack([image.rgb, (255, 255, 255)]).astype(np.uint8)
    labels.putpalette(colours.tobytes())
    return {
        "photograph": embedded("jpeg", image.preview.photograph_jpeg),
        "labels": embedded("png", _png(labels, transparency=len(image.rgb))),
    }


def _tables(palette: Palette) -> Iterator[tuple[str, Rows]]:
    """Give the report's tables, each with its name."""
    yield "pairs", _pair_rows(palette)
    yield "images", _image_rows(palette)
    yield "image-colours", _image_colour_rows(palette)
    if palette.panel:
        yield "panel", _panel_rows(palette.panel)


def _pair_rows(palette: Palette) -> Rows:
    """Give the distances and co-occurrences of each two colours."""
    matrices = {f"distance_{name}": values for name, values in palette.distances.items()} | palette.cooccurrence
    return [
        {"first": i + 1, "second": j + 1} | {name: values.item(i, j) for name, values in matrices.items()}
        for i, j in combinations_with_replacement(range(len(palette.rgb)), 2)
    ]


def _image_rows(palette: Palette) -> Rows:
    """Give each image's background, quality and tone, and its ratio of each of the palette's colours."""
    ranks = {image: rank for images in palette.tones.values() for rank, image in enumerate(images, 1)}
    rows = []
    for image, ratios in zip(palette.images, palette.ratios_by_image.tolist(), strict=True):
        row: dict[str, Any] = {"file": image.name, "colours": len(image.rgb), "chosen_by": image.chosen_by}
        row |= {"background": image.background, "background_share": image.background_share}
        row |= vars(image.quality)
        row |= {"tone": image.tone.kind, "typical_rank": ranks[image]}
        row |= {key: getattr(image.tone, key) for key in ("warm", "cool", "neutral", "ink_and_paper")}
        row |= {f"ratio_{number}": ratio for number, ratio in enumerate(ratios, 1)}
        rows.append(row)
    return rows


def _image_colour_rows(palette: Palette) -> Rows:
    """Give each image's own colours, each with the palette's colour that it joins."""
    return [
        {"file": image.name} | as_row(vars(colour)) | {"joins": row + 1}
        for image, joined in zip(palette.images, palette.joined, strict=True)
        for colour, row in zip(image.colours, joined.tolist(), strict=True)
    ]


def _panel_rows(panel: Panel) -> Rows:
    """Give each criterion's entropy and weight, and the share of the panel that gave each grade."""
    rows = zip(panel.criteria, panel.entropies.tolist(), panel.weights.tolist(), panel.shares.tolist(), strict=True)
    titles = ["criterion", "entropy", "weight", *GRADES, "simulated"]
    return [dict(zip(titles, [*row, *shares, panel.simulated], strict=True)) for *row, shares in rows]
