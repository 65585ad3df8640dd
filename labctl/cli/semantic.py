"""From ratings of colours on scales such as cold-warm to a model, and from wanted scores to colours."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ..errors import InputError
from ..messages.difference_text import findings_on_differences
from ..messages.status_text import printable
from .output import AsJson, aligned_lines, cell_text, json_path, progress_bar, show, tell
from .reading import Column, Exclude, Unit, columns_of
from .screen import has_terminal

if TYPE_CHECKING:
    from ..analysis.semantic.differences import ColourDifferences
    from ..analysis.semantic.fit import SemanticFit
    from ..analysis.semantic.model import SemanticModel
    from ..analysis.semantic.search import Wish
    from ..api.semantic_models import Suggestions

app = typer.Typer(help="Model how colours are rated, and suggest colours.", no_args_is_help=True, rich_markup_mode=None)
_MOST_NOTES = 12
_MOST_PAIRS = 24
_MOST_FREE_SCALES = 5
"""With more scales than this, suggestions show only those that were asked for."""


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
    visual_difference: Annotated[
        str | None,
        typer.Option(
            metavar="HOW", help="For STRESS against dE00: grey_scale, rating, or your own steps, as 12,6,3,0."
        ),
    ] = None,
    networks: Annotated[bool, typer.Option(help="Train the paper's inverse networks too.")] = True,
    unit: Unit = None,
    exclude: Exclude = None,
    column: Column = None,
    as_json: AsJson = False,
) -> None:
    """Fit each scale to the colours, or pairs, and validate it on ones that it has not seen."""
    from ..files import check_new

    if save:
        save = save.expanduser()
        check_new(save)
    if report:
        from ..report import document, page

        report = report.expanduser().resolve()
        document.parts_beside(report)  # refuse a bad name before the fit
    is_of_tables = bool(samples or ratings)
    with progress_bar("fit") as progress:
        from ..api.semantic_models import fit_semantic

        found = fit_semantic(
            samples,
            ratings,
            study=None if is_of_tables else context.obj,
            scales=scale or (),
            ends=ends,
            roles=roles,
            exclude=exclude or (),
            unit=unit,
            columns=columns_of(column),
            visual_difference=_parse_visual_difference(visual_difference),
            networks=networks,
            progress=progress,
        )
    if is_of_tables and not found.differences:  # a study's ratings are still coming in, and a table is all there is
        found.require_model()
    lines = list(_fit_lines(found))
    if save:
        found.require_model().save(save)
        lines.append(f"Saved {save}. `labctl semantic suggest --model` chooses colours with it.")
    if report:
        page.write_fit_report(found, report)
        lines.append(f"Report: {report}")
    show(found.summary() | {"model": json_path(save), "report": json_path(report)}, as_json, lines)


def _parse_visual_difference(text: str | None) -> str | list[float] | None:
    """Read a list of numbers, or else a word. Numbers with decimal commas have spaces or semicolons between them."""
    if text is None:
        return None
    numbers = text.strip("[] ").replace(";", " ").split()
    if len(numbers) == 1:
        numbers = numbers[0].split(",")
    try:
        return [float(number.rstrip(",").replace(",", ".")) for number in numbers]
    except ValueError:
        return text.casefold().replace("-", "_").replace("gray", "grey")


def _fit_lines(found: "SemanticFit") -> Iterator[str]:
    """Describe a fit: what was rated, each scale's errors, any colour differences, and the first notes."""
    kind = "pairs" if found.paired else "colours"
    raters = f"{found.observers} observers" if found.observers else "means"
    counts = f"{found.stimuli:,} {kind} rated, of {found.rated_samples:,} samples, from {raters}."
    if found.is_only_of_differences:
        yield counts
    else:
        yield f"{counts} Held-out RMSE:"
        heading = ["scale", f"new {kind}", "new samples", "the mean", "noise floor", "r", "alpha"]
        yield from _table_lines(_without_empty_columns([heading, *_scale_rows(found)]), left_columns=1)
    if found.networks:
        errors = found.networks.held_out_stimuli
        of_networks = " and ".join(f"{error:.1f}" for error in errors.delta_e76)
        of_mean = " and ".join(f"{error:.1f}" for error in errors.constant_delta_e76)
        yield f"The paper's networks miss held-out colours by {of_networks} dE76. The mean colour misses by {of_mean}."
    for name, differences in found.differences.items():
        yield from findings_on_differences(name, differences.model_dump(exclude={"by_pair", "by_observer"}))
        if differences.is_marked:
            yield from _pair_lines(differences)
    yield from found.notes[:_MOST_NOTES]
    if len(found.notes) > _MOST_NOTES:
        yield f"--json and --report have {len(found.notes) - _MOST_NOTES} more notes."


def _pair_lines(differences: "ColourDifferences") -> Iterator[str]:
    """Tabulate the first pairs' visual differences beside the formulas'."""
    table = [["pair", "visual", "low", "high", "dE00", "dE76"]]
    for pair in differences.by_pair[:_MOST_PAIRS]:
        figures = (pair.visual_difference, pair.low, pair.high, pair.de00, pair.de76)
        table.append([printable(pair.name), *(cell_text(figure, ".2f") for figure in figures)])
    yield from _table_lines(table, left_columns=1)
    if len(differences.by_pair) > _MOST_PAIRS:
        yield f"--json and --report have all {len(differences.by_pair):,} pairs."


def _scale_rows(found: "SemanticFit") -> Iterator[list[str]]:
    """Make a row for each scale, with an empty cell for what is not known."""
    for name, scale in found.scales.items():
        noise_floor = scale.reliability.noise_floor if scale.reliability else None
        alpha = scale.reliability.alpha if scale.reliability else None
        row = [name]
        for error in (scale.rmse, scale.rmse_new_samples, scale.rmse_constant, noise_floor):
            row.append(scale.written(error) if error else "")
        for coefficient in (scale.r, alpha):
            row.append(f"{coefficient:.3f}" if coefficient else "")
        yield row


def _without_empty_columns(table: list[list[str]]) -> list[list[str]]:
    heading, *rows = table
    kept = [column for column in range(len(heading)) if any(row[column] for row in rows)]
    return [[row[column] for column in kept] for row in table]


def _table_lines(table: list[list[str]], left_columns: int) -> list[str]:
    aligns_right = [column >= left_columns for column in range(len(table[0]))]
    return [line.rstrip() for line in aligned_lines(table, aligns_right)]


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

    if scores and not model and Path(scores[0]).is_file():  # as `predict` takes its model
        model = Path(scores[0])
        scores = scores[1:]
    wanted = _parse_scores(scores)
    weights = _parse_scores(weight)
    _check_suggest_options(ui=ui, as_json=as_json, picture=picture, paper=paper, mask=mask)
    source = (model or context.obj).expanduser()
    fitted = semantic_models.read_semantic_model(source)
    if ui:
        wish = semantic_models.wish_of(fitted, wanted, weights, fix, role)
        _suggest_on_screen(source, wish, mask, count, apart)
    with progress_bar("predict") as progress:
        found = semantic_models.suggest(
            fitted,
            wanted,
            weights=weights,
            fix=fix,
            role=role,
            count=count,
            apart=apart,
            paper=paper,
            progress=progress,
        )
    lines = list(_suggestion_lines(found, fitted))
    if picture:
        picture = semantic_models.draw_suggestions(found, picture, mask)
        lines.append(f"Picture: {picture}")
    show(found.model_dump() | {"picture": json_path(picture)}, as_json, lines)
    if not as_json:
        tell("Each ± is the SD of a new panel's mean rating. Confirm the final choice with observers.")


def _check_suggest_options(
    *, ui: bool, as_json: bool, picture: Path | None, paper: str | None, mask: Path | None
) -> None:
    if ui and (as_json or picture or paper):
        raise InputError("--ui takes no --json, --picture or --paper. On its screen, s saves the picture.")
    if mask and not (ui or picture):
        raise InputError("A mask is for a picture. Add --picture OUT.png, or --ui.")


def _suggest_on_screen(model: Path, wish: "Wish", mask: Path | None, count: int, apart_de76: float) -> NoReturn:
    """Open the designer's page, and end the command when it is closed."""
    from ..imaging.regions import read_regions
    from ..tui.suggest_app import SuggestApp
    from ..tui.suggest_pane import SuggestPane

    regions = read_regions(mask.expanduser()) if mask else None
    if not has_terminal():
        raise InputError("--ui needs a terminal. Without it, the suggestions are printed.")
    screen = SuggestApp(SuggestPane(model, wish, regions, count, apart_de76))
    screen.run()
    raise typer.Exit(screen.return_code or 0)


def _parse_scores(texts: list[str] | None) -> list[tuple[str, float | None]]:
    return [_parse_score(text) for text in texts or []]


def _parse_score(text: str) -> tuple[str, float | None]:
    """Read WORD=NUMBER, or a word alone."""
    word, equals, number = text.rpartition("=")
    if not equals:
        return text, None
    try:
        return word.strip(), float(number.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(f"{printable(text)!r} has no number after its =. Write it like warm=4.") from None


def _suggestion_lines(found: "Suggestions", model: "SemanticModel") -> Iterator[str]:
    """Say how close the suggestions come, and tabulate their predicted scores."""
    if found.message:
        yield found.message
    elif any(suggestion.misses for suggestion in found.suggestions):
        yield "These come close. A ! marks a score that does not."
    else:
        yield "These come close."
    yield from _table_lines(_suggestion_table(found, model), left_columns=2)


def _suggestion_table(found: "Suggestions", model: "SemanticModel") -> list[list[str]]:
    """Make a heading, a row of the wanted scores and a row for each suggestion. Each score ends with room for a !."""
    scales = list(model.scales)
    if len(scales) > _MOST_FREE_SCALES:
        scales = [scale for scale in scales if scale.name in found.wanted]
    heading = ["", _stimulus_title(model)]
    wanted = ["", "wanted"]
    for scale in scales:
        heading.append(f"{scale.name} ")
        wanted.append(f"{found.wanted[scale.name]:g} " if scale.name in found.wanted else "any ")

    table = [heading, wanted]
    for number, suggestion in enumerate(found.suggestions, 1):
        row = [str(number), suggestion.name]
        for scale in scales:
            predicted = suggestion.scores[scale.name]
            mark = "!" if scale.name in suggestion.misses else " "
            row.append(f"{scale.written(predicted.score)} ±{scale.written(predicted.sd)}{mark}")
        table.append(row)
    return table


def _stimulus_title(model: "SemanticModel") -> str:
    if model.roles:
        return " + ".join(model.roles)
    return "pair" if model.paired else "colour"
