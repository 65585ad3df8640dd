"""From ratings of colours on scales such as cold-warm to a model, and from wanted scores to colours."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..messages.status_text import printable
from .app import AsJson, show, tell
from .reading import Exclude, Unit
from .screen import has_terminal

if TYPE_CHECKING:
    from ..analysis.semantic.fit import SemanticFit
    from ..analysis.semantic.model import SemanticModel
    from ..api.semantic_models import Suggestions

app = typer.Typer(help="Model how colours are rated, and suggest colours.", no_args_is_help=True, rich_markup_mode=None)
_MOST_NOTES = 12
_MOST_FREE_SCALES = 5


@app.command()
def fit(
    context: typer.Context,
    samples: Annotated[Path | None, typer.Option(metavar="S.csv", help="name, L, a, b; or reflectances.")] = None,
    ratings: Annotated[Path | None, typer.Option(metavar="R.csv", help="Each observer's, or means.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the model, as JSON.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a report of the fit.")] = None,
    scale: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Fit only this scale. Repeatable.")] = None,
    ends: Annotated[tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The scales' ends.")] = None,
    roles: Annotated[
        tuple[str, str] | None, typer.Option(metavar="FIRST SECOND", help="As body trim: a pair's order counts.")
    ] = None,
    networks: Annotated[bool, typer.Option(help="Train the paper's inverse networks too.")] = True,
    unit: Unit = None,
    exclude: Exclude = None,
    as_json: AsJson = False,
) -> None:
    """Fit each scale to the colours, or pairs, and validate it on ones that it has not seen."""
    from ..files import check_new
    from .follow import progress_bars

    if save:
        check_new(save := save.expanduser())
    if report:
        from ..report import document, page

        document.parts_beside(report := report.expanduser().resolve())
    with progress_bars(transient=True) as bars:
        task = bars.add_task("fit", total=None, label="")
        from ..api.semantic_models import fit_semantic

        found = fit_semantic(
            samples,
            ratings,
            study=None if samples or ratings else context.obj,
            scales=scale or (),
            ends=ends,
            roles=roles,
            exclude=exclude or (),
            unit=unit,
            networks=networks,
            progress=lambda done, total: bars.update(task, completed=done, total=total),
        )
    if samples or ratings:  # a study's ratings are still coming in, and a table is all that there is
        found.require_model()
    lines = [*_of_fit(found)]
    if save:
        found.require_model().save(save)
        lines.append(f"Saved {save}. `labctl semantic suggest --model` chooses colours with it.")
    if report:
        page.write_semantic_report(found, report)
        lines.append(f"Report: {report}")
    show(found.summary() | {"model": save and str(save), "report": report and str(report)}, as_json, lines)


def _of_fit(found: "SemanticFit") -> Iterator[str]:
    kind, by = "pairs" if found.paired else "colours", f"{found.observers} observers" if found.observers else "means"
    yield f"{found.stimuli:,} {kind} rated, of {found.rated_samples:,} samples, from {by}. Held-out RMSE:"
    rows = [["scale", f"new {kind}", "new samples", "the mean", "noise floor", "r", "alpha"]]
    for name, each in found.scales.items():
        alpha, floor = (each.reliability.alpha, each.reliability.noise_floor) if each.reliability else (None, None)
        errors = [e and each.written(e) for e in (each.rmse, each.rmse_new_samples, each.rmse_constant, floor)]
        rows.append([name, *(str(cell or "") for cell in [*errors, *(e and f"{e:.3f}" for e in (each.r, alpha))])])
    yield from _aligned([*zip(*(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True)], 1)
    if found.networks:
        missed = found.networks.held_out_stimuli
        ours, constant = (
            " and ".join(f"{e:.1f}" for e in each) for each in (missed.delta_e76, missed.constant_delta_e76)
        )
        yield f"The paper's networks miss held-out colours by {ours} dE76. The mean colour misses by {constant}."
    yield from found.notes[:_MOST_NOTES]
    if len(found.notes) > _MOST_NOTES:
        yield f"--json and --report have {len(found.notes) - _MOST_NOTES} more notes."


def _aligned(rows: list[tuple[str, ...]], left: int) -> Iterator[str]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + pad if n < left else pad + cell for n, (cell, pad) in enumerate(zip(row, pads, strict=True))]
        yield "  ".join(cells).rstrip()


@app.command()
def suggest(
    context: typer.Context,
    scores: Annotated[
        list[str] | None, typer.Argument(metavar="[SCALE=SCORE]...", help="As cold-warm=4, warm=4, cold=2, or warm.")
    ] = None,
    model: Annotated[Path | None, typer.Option("--model", metavar="MODEL", help="In place of the study's.")] = None,
    weight: Annotated[list[str] | None, typer.Option(metavar="SCALE=W", help="1 unless given. Repeatable.")] = None,
    fix: Annotated[str | None, typer.Option(metavar="NAME", help="A sample that every pair must have.")] = None,
    role: Annotated[str | None, typer.Option(metavar="NAME", help="The fixed sample's; either if not given.")] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many to suggest.")] = 5,
    apart: Annotated[float, typer.Option(metavar="DE", help="The least dE76 between suggestions.")] = 10,
    picture: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Show them on a vessel.")] = None,
    mask: Annotated[Path | None, typer.Option(metavar="MASK.png", help="Regions, in place of the vessel.")] = None,
    paper: Annotated[
        str | None, typer.Option(metavar="dE76|dE00", help="Ask the paper's networks, and snap by this.")
    ] = None,
    ui: Annotated[bool, typer.Option("--ui", help="Move the scales on a screen.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the library's pairs, or colours, that would be rated as you want."""
    from ..api import semantic_models
    from .follow import progress_bars

    if scores and not model and Path(scores[0]).is_file():  # as `predict` takes its model
        model, scores = Path(scores[0]), scores[1:]
    wanted, weights = [*map(_scored, scores or [])], [*map(_scored, weight or [])]
    if ui and (as_json or picture or paper):
        raise InputError("--ui takes no --json, --picture or --paper. On its screen, s saves the picture.")
    if mask and not (ui or picture):
        raise InputError("A mask is for a picture. Add --picture OUT.png, or --ui.")
    source = (model or context.obj).expanduser()
    fitted = semantic_models.read_semantic_model(source)
    if ui:
        from ..imaging.regions import read_regions
        from ..tui.suggest_app import SuggestApp
        from ..tui.suggest_pane import SuggestPane

        wish = semantic_models.wish_of(fitted, wanted, weights, fix, role)
        regions = read_regions(mask.expanduser()) if mask else None
        if not has_terminal():
            raise InputError("--ui needs a terminal. Without it, the suggestions are printed.")
        (screen := SuggestApp(SuggestPane(source, wish, regions, count, apart))).run()
        raise typer.Exit(screen.return_code or 0)
    with progress_bars(transient=True) as bars:
        task = bars.add_task("predict", total=None, label="")
        found = semantic_models.suggest(
            fitted,
            wanted,
            weights=weights,
            fix=fix,
            role=role,
            count=count,
            apart=apart,
            paper=paper,
            progress=lambda done, total: bars.update(task, completed=done, total=total),
        )
    picture = picture and semantic_models.draw_suggestions(found, picture, mask)
    lines = [*_of_suggestions(found, fitted), *[f"Picture: {picture}"] * bool(picture)]
    show(found.model_dump() | {"picture": picture and str(picture)}, as_json, lines)
    if not as_json:
        tell("Each ± is the SD of a new panel's mean rating. Confirm the final choice with observers.")


def _scored(text: str) -> tuple[str, float | None]:
    word, equals, number = text.rpartition("=")
    try:
        return (
            (word.strip(), float(number.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) if equals else (text, None)
        )
    except ValueError:
        raise InputError(f"{printable(text)!r} has no number after its =. Write it like warm=4.") from None


def _of_suggestions(found: "Suggestions", model: "SemanticModel") -> Iterator[str]:
    scales = [each for each in model.scales if each.name in found.wanted or len(model.scales) <= _MOST_FREE_SCALES]
    yield found.message or "These come close." + " A ! marks a score that does not." * any(
        each.misses for each in found.suggestions
    )
    wanted = [f"{found.wanted[scale.name]:g} " if scale.name in found.wanted else "any " for scale in scales]
    kind = " + ".join(model.roles) if model.roles else "pair" if model.paired else "colour"
    rows = [("", kind, *(f"{scale.name} " for scale in scales)), ("", "wanted", *wanted)]
    for number, each in enumerate(found.suggestions, 1):
        cells = [
            f"{s.written(each.scores[s.name].score)} ±{s.written(each.scores[s.name].sd)}{' !'[s.name in each.misses]}"
            for s in scales
        ]
        rows.append((str(number), each.name, *cells))
    yield from _aligned(rows, 2)
