"""`labctl palette`."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..files import check_new, replacing
from ..messages.status_text import printable
from .app import SIMULATED, AsJson, show, tell
from .reading import Decimal, Separator, Sheet, dialect_of, expanded

if TYPE_CHECKING:
    from ..imaging.palettes.panel import Panel
    from ..imaging.palettes.result import Palette

_BACKGROUNDS = {"border": "removed by colour", "mask": "masked", "alpha": "transparent", "none": "not found"}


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
    report: Annotated[Path | None, _option("OUT.html", "Write a report, with the masks and every table.")] = None,
    save: Annotated[list[Path] | None, _option("OUT", "Write .csv, .xlsx, .json or GIMP's .gpl. Repeatable.")] = None,
    jobs: Annotated[int | None, _option("N", "How many images at once. Or else one a core.")] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the palette of an image or a collection, and its cool, warm, mixed and ink-like works."""
    if not images and (not panel or report or save or regions or redesign):
        raise InputError("Name an image or a folder, as in `labctl palette robes --report robes.html`.")
    tables, redesign = [*dict.fromkeys(path.expanduser() for path in save or [])], redesign and redesign.expanduser()
    _check_outputs(tables, redesign, regions)
    from ..api import palettes

    marks = dialect_of(separator, decimal, sheet) if panel else None
    reviewed = palettes.expert_panel(panel, **vars(marks)) if panel else None
    if reviewed and not images:
        return show({"panel": reviewed.summary()}, as_json, _of_panel(reviewed))
    with _progress() as progress:
        found = palettes.palette(
            expanded(images or []),
            colours,
            each=int(each) if each and each.isdecimal() else each and each.casefold(),
            within=within,
            elbow_to=elbow_to,
            background=background.casefold(),
            mask=mask,
            network=network.casefold(),
            hue_gap_deg=hue_gap,
            families_deg=_hues_deg(families),
            resamples=resamples,
            seed=seed,
            regions=regions,
            panel=reviewed,
            report=report,
            jobs=jobs,
            progress=progress,
        )
    for path in tables:
        found.save(path)
    if redesign and found.redesign:
        from PIL import Image

        with replacing(redesign) as draft:
            Image.fromarray(found.redesign.image).save(draft, "PNG")
    if as_json:
        show(found.summary() | {"report": report and str(report)}, True, [])
    else:
        _show_swatches(found)
        written = [f"Wrote {path}" for path in (report, *tables, redesign) if path]
        show({}, False, ["", *_of_palette(found), *(_of_panel(reviewed) if reviewed else []), *written])
    for warning in (*(f"Left out: {problem}" for problem in found.unreadable.values()), *found.notes):
        tell(f"Warning: {printable(warning)}")
    return None


def _check_outputs(tables: list[Path], redesign: Path | None, regions: Path | None) -> None:
    from ..formats.palette_files import check_name

    for path in tables:
        check_name(path)
    if redesign:
        if not regions or redesign.suffix.casefold() != ".png":
            raise InputError("Give the design to repaint and a new PNG file, as --regions robe.png --redesign new.png.")
        check_new(redesign)


def _hues_deg(text: str | None) -> list[float]:
    try:
        return sorted(map(float, text.replace(",", " ").split())) if text else []
    except ValueError:
        raise InputError(f"--families cannot be {text!r}. Give hues in degrees, like 20,70,180,330.") from None


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():  # and the bars' import would take longer than an image
        yield None
        return
    from .follow import progress_bars

    with progress_bars(transient=True) as bars:
        task = bars.add_task("palette", total=None, label="images")
        yield lambda done, total: bars.update(task, completed=done, total=total)


def _show_swatches(found: "Palette") -> None:
    width, swatch = max(4, *(len(colour.name) for colour in found.colours)), " " * 5 * sys.stdout.isatty()
    print(f"{swatch}    {'name':{width}}   ratio  sRGB       R   G   B     H    S    V      L*     a*     b*")
    for colour in found.colours:
        if swatch:
            from rich.console import Console

            Console().print(swatch[1:], style=f"on {colour.hex}", end=" ")
        numbers = "{:3} {:3} {:3}  {:4.0f} {:.2f} {:.2f}  {:6.1f} {:z6.1f} {:z6.1f}"
        print(
            f"{colour.number:2}  {colour.name:{width}}  {colour.ratio:6.1%}  {colour.hex}  "
            + numbers.format(*colour.rgb, *colour.hsv, *colour.lab)
        )


def _of_palette(found: "Palette") -> Iterator[str]:
    first, count, error = found.images[0], len(found.images), found.quality.error_de00
    if count == 1:
        share = f", {first.background_share:.0%} of the image" * bool(first.background_share)
        yield f"Background: {_BACKGROUNDS.get(first.background, 'kept')}{share}. Tone: {first.tone.kind}."
        yield f"A pixel lies {error:.1f} CIEDE2000 from its colour, on average."
        if first.chosen_by == "elbow":
            yield "The elbow chose the number of colours, and tends to few. --colours or --within gives more."
    else:
        counts = Counter(_BACKGROUNDS.get(image.background, "kept") for image in found.images)
        yield f"Images: {count:,}. Background: {', '.join(f'{words} in {n:,}' for words, n in counts.most_common())}."
        yield f"An image's colours lie {error:.1f} CIEDE2000 from the palette's, on average."
        if stability := found.stability:
            lowest = min((p for p in stability.t_test_p.values() if p is not None), default=1)
            yield (
                f"Over {stability.resamples} resamples of the images a colour moves by {stability.mean_de00:.1f}, "
                f"and {stability.worst_de00:.1f} at worst. The paper's t-test has a lowest p of {lowest:.2f}."
            )
        for kind, images in found.tones.items():
            yield f"  {kind:9}{len(images):5,}" + (f"  most typical: {images[0].name}" if images else "")
    if any(image.background == "none" for image in found.images) and found.settings.background == "auto":
        yield "With no plain backdrop, every pixel counts. --mask or --background remove leaves some out."
    if any(image.background == "border" for image in found.images):
        yield "--report shows what was removed, and --background keep removes nothing."
    if found.redesign:
        numbers = ", ".join(str(row + 1) for row in found.redesign.rows)
        yield f"The design's regions, largest first, take colours {numbers}."


def _of_panel(panel: "Panel") -> Iterator[str]:
    width = max(12, *map(len, panel.criteria))
    yield f"{SIMULATED} " * panel.simulated + f"Grades of {panel.experts} experts, from 5, totally acceptable, to 1:"
    yield f"  {'':{width}}  weight      5      4      3      2      1"
    for name, weight, shares in zip(panel.criteria, panel.weights, panel.shares, strict=True):
        yield f"  {name:{width}}  {weight:6.3f}" + "".join(f"{share:7.3f}" for share in shares)
    for name, found in (("max-min", panel.max_min), ("weighted sum", panel.weighted_sum)):
        yield f"  {name:{width + 8}}" + "".join(f"{each:7.3f}" for each in found.memberships) + f"  {found.verdict}"
    yield "Entropy weights measure how the grades spread, and not how much a criterion matters."
