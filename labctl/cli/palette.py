"""`labctl palette`: the colours of an image or a collection, and a panel's grades of a design."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..files import check_new, replacing
from .output import AsJson, json_path, progress_bar, show, show_json, show_lines, simulated_mark, warn
from .reading import Column, Decimal, Separator, Sheet, columns_of, dialect_of, expand_paths

if TYPE_CHECKING:
    from ..imaging.palettes.panel import Panel
    from ..imaging.palettes.result import Palette

_BACKGROUNDS = {"border": "removed by colour", "mask": "masked", "alpha": "transparent", "none": "not found"}
_SWATCH = "    "


def _option(metavar: str, words: str) -> Any:
    return typer.Option(metavar=metavar, help=words)


def palette(
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="IMAGE...|DIR", help="Photographs or scans, or folders of them.")
    ] = None,
    colours: Annotated[int | None, _option("K", "How many. Or else an image's elbow, or 10 for a collection.")] = None,
    each: Annotated[str | None, _option("K|elbow", "How many for each image of a collection.")] = None,
    within: Annotated[float | None, _option("DE", "For each image, the fewest with this mean CIEDE2000.")] = None,
    elbow_to: Annotated[int, _option("K", "The most colours that the elbow tries.")] = 10,
    background: Annotated[
        str, _option("auto|remove|keep", "auto removes a plain backdrop, and remove the border's main colour.")
    ] = "auto",
    mask: Annotated[Path | None, _option("FILE|DIR", "White for the exhibit. In a folder, named as its image.")] = None,
    network: Annotated[str, _option("relative|images", "The co-occurrence of the network and redesign.")] = "relative",
    hue_gap: Annotated[float, _option("DEG", "Hue families part at wider gaps.")] = 30,
    families: Annotated[str | None, _option("DEG,DEG...", "Or else they part at these hues.")] = None,
    resamples: Annotated[int, _option("N", "For a collection's stability. 0 leaves it out.")] = 20,
    regions: Annotated[Path | None, _option("DESIGN.png", "A design to repaint, a flat colour a region.")] = None,
    redesign: Annotated[Path | None, _option("OUT.png", "Write the repainted design.")] = None,
    panel: Annotated[Path | None, _option("GRADES.csv", "Experts' grades to evaluate. It needs no images.")] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    column: Column = None,
    report: Annotated[Path | None, _option("OUT.html", "Write a report, with the masks and every table.")] = None,
    save: Annotated[list[Path] | None, _option("OUT", "Write .csv, .xlsx, .json or GIMP's .gpl. Repeatable.")] = None,
    jobs: Annotated[int | None, _option("N", "How many images at once. Or else one a core.")] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the palette of an image or a collection, and its cool, warm, mixed and ink-like works."""
    needs_images = not panel or any([report, save, regions, redesign])
    if needs_images and not images:
        raise InputError("Name an image or a folder, as in `labctl palette robes --report robes.html`.")
    tables = _distinct_paths(save or [])
    if redesign:
        redesign = redesign.expanduser()
    _check_outputs(tables, redesign, regions)
    from ..api import palettes

    grades = None
    if panel:
        dialect = dialect_of(separator, decimal, sheet)
        grades = palettes.expert_panel(panel, columns=columns_of(column), **dialect.as_options())
        if not images:
            show({"panel": grades.summary()}, as_json, _panel_lines(grades))
            return
    with _progress() as progress:
        found = palettes.palette(
            expand_paths(images or []),
            colours,
            each=_parse_each(each),
            within=within,
            elbow_to=elbow_to,
            background=background.casefold(),
            mask=mask,
            network=network.casefold(),
            hue_gap_deg=hue_gap,
            families_deg=_parse_hues_deg(families),
            resamples=resamples,
            seed=seed,
            regions=regions,
            panel=grades,
            report=report,
            jobs=jobs,
            progress=progress,
        )
    _save(found, tables, redesign)
    if as_json:
        show_json(found.summary() | {"report": json_path(report)})
    else:
        _show_palette(found, grades, written=[report, *tables, redesign])
    for problem in found.unreadable.values():
        warn(f"Left out: {problem}")
    for note in found.notes:
        warn(note)


def _distinct_paths(paths: list[Path]) -> list[Path]:
    return list(dict.fromkeys(path.expanduser() for path in paths))


def _parse_each(text: str | None) -> int | str | None:
    if text is None:
        return None
    return int(text) if text.isdecimal() else text.casefold()


def _check_outputs(tables: list[Path], redesign: Path | None, regions: Path | None) -> None:
    from ..formats.palette_files import check_name

    for path in tables:
        check_name(path)
    if redesign:
        if not regions or redesign.suffix.casefold() != ".png":
            raise InputError("Give the design to repaint and a new PNG file, as --regions robe.png --redesign new.png.")
        check_new(redesign)


def _parse_hues_deg(text: str | None) -> list[float]:
    try:
        return sorted(map(float, text.replace(",", " ").split())) if text else []
    except ValueError:
        raise InputError(f"--families cannot be {text!r}. Give hues in degrees, like 20,70,180,330.") from None


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    """Show a bar on a terminal. Elsewhere its import would take longer than an image, so yield None."""
    if sys.stderr.isatty():
        with progress_bar("palette", "images") as progress:
            yield progress
    else:
        yield None


def _save(found: "Palette", tables: list[Path], redesign: Path | None) -> None:
    for path in tables:
        found.save(path)
    if redesign and found.redesign:
        from PIL import Image

        with replacing(redesign) as draft:
            Image.fromarray(found.redesign.image).save(draft, "PNG")


def _show_palette(found: "Palette", grades: "Panel | None", written: list[Path | None]) -> None:
    """Print the colours, what was found of the images, any grades, and the files that were written."""
    _show_colours(found)
    lines = [""]
    lines += _image_lines(found) if len(found.images) == 1 else _collection_lines(found)
    lines += _background_hints(found)
    if found.redesign:
        numbers = ", ".join(str(row + 1) for row in found.redesign.rows)
        lines.append(f"The design's regions, largest first, take colours {numbers}.")
    if grades:
        lines += _panel_lines(grades)
    lines += [f"Wrote {path}" for path in written if path]
    show_lines(lines)


def _show_colours(found: "Palette") -> None:
    """Print a row for each colour, after a swatch if the output is a terminal."""
    has_swatches = sys.stdout.isatty()
    indent = _SWATCH + " " if has_swatches else ""
    width = max(len("name"), *(len(colour.name) for colour in found.colours))
    print(f"{indent}    {'name':{width}}   ratio  sRGB       R   G   B     H    S    V      L*     a*     b*")
    for colour in found.colours:
        if has_swatches:
            from rich.console import Console

            Console().print(_SWATCH, style=f"on {colour.hex}", end=" ")
        rgb = "{:3} {:3} {:3}".format(*colour.rgb)
        hsv = "{:4.0f} {:.2f} {:.2f}".format(*colour.hsv)
        lightness, a, b = colour.lab
        lab = f"{lightness:6.1f} {a:z6.1f} {b:z6.1f}"
        print(f"{colour.number:2}  {colour.name:{width}}  {colour.ratio:6.1%}  {colour.hex}  {rgb}  {hsv}  {lab}")


def _image_lines(found: "Palette") -> Iterator[str]:
    image = found.images[0]
    share = f", {image.background_share:.0%} of the image" if image.background_share else ""
    yield f"Background: {_BACKGROUNDS.get(image.background, 'kept')}{share}. Tone: {image.tone.kind}."
    yield f"A pixel lies {found.quality.error_de00:.1f} CIEDE2000 from its colour, on average."
    if image.chosen_by == "elbow":
        yield "The elbow chose the number of colours, and tends to few. --colours or --within gives more."


def _collection_lines(found: "Palette") -> Iterator[str]:
    """Describe a collection's backgrounds, its palette's error and stability, and its works of each tone."""
    counts = Counter(_BACKGROUNDS.get(image.background, "kept") for image in found.images)
    backgrounds = ", ".join(f"{words} in {count:,}" for words, count in counts.most_common())
    yield f"Images: {len(found.images):,}. Background: {backgrounds}."
    yield f"An image's colours lie {found.quality.error_de00:.1f} CIEDE2000 from the palette's, on average."
    if stability := found.stability:
        lowest_p = min((p for p in stability.t_test_p.values() if p is not None), default=1)
        yield (
            f"Over {stability.resamples} resamples of the images a colour moves by {stability.mean_de00:.1f}, "
            f"and {stability.worst_de00:.1f} at worst. The paper's t-test has a lowest p of {lowest_p:.2f}."
        )
    for kind, images in found.tones.items():
        most_typical = f"  most typical: {images[0].name}" if images else ""
        yield f"  {kind:9}{len(images):5,}{most_typical}"


def _background_hints(found: "Palette") -> Iterator[str]:
    backgrounds = {image.background for image in found.images}
    if "none" in backgrounds and found.settings.background == "auto":
        yield "With no plain backdrop, every pixel counts. --mask or --background remove leaves some out."
    if "border" in backgrounds:
        yield "--report shows what was removed, and --background keep removes nothing."


def _panel_lines(panel: "Panel") -> Iterator[str]:
    """Tabulate the experts' grades for each criterion, and the verdict by each of the two rules."""
    width = max(12, *map(len, panel.criteria))
    yield f"{simulated_mark(panel.simulated)}Grades of {panel.experts} experts, from 5, totally acceptable, to 1:"
    yield f"  {'':{width}}  weight      5      4      3      2      1"
    for name, weight, shares in zip(panel.criteria, panel.weights, panel.shares, strict=True):
        cells = "".join(f"{share:7.3f}" for share in shares)
        yield f"  {name:{width}}  {weight:6.3f}{cells}"
    for rule, outcome in (("max-min", panel.max_min), ("weighted sum", panel.weighted_sum)):
        cells = "".join(f"{membership:7.3f}" for membership in outcome.memberships)
        yield f"  {rule:{width + 8}}{cells}  {outcome.verdict}"
    yield "Entropy weights measure how the grades spread, and not how much a criterion matters."
