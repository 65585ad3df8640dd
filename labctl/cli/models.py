"""From ratings to a model, and from a model to a lamp's score."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from ..errors import InputError
from ..messages.status_text import printable, reliability_text
from ..study.paths import study_folder
from . import semantic
from .output import AsJson, json_path, progress_bar, show, show_json, show_rows, tell
from .reading import Column, Exclude, Unit, columns_of, expand_paths
from .root import command

ScaleName = Annotated[str | None, typer.Option("--scale", metavar="NAME", help="One of several scales, or choice.")]
Spectra = Annotated[list[Path] | None, typer.Option(metavar="S.csv", help="The lights, named as the conditions.")]
RatingsFile = Annotated[Path | None, typer.Option(metavar="R.csv", help="A table of ratings, in place of a study.")]
ChoicesFile = Annotated[Path | None, typer.Option(metavar="C.csv", help="A table of two-way choices, or of counts.")]
ResponsesFile = Annotated[Path | None, typer.Option(metavar="T.csv", help="A table of levels and right answers.")]
Factors = Annotated[list[str] | None, typer.Option(metavar="TITLE", help="A column that is a factor. Repeatable.")]
Best = Annotated[str | None, typer.Option(metavar="low|high", help="The scale's good end; high.")]
Ends = Annotated[tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The rating scale's.")]
Edges = Annotated[tuple[float, float] | None, typer.Option(metavar="A B", help="Between the three levels; thirds.")]
_OBSERVER_COLUMNS = {
    "conditions": "d",
    "offset": "z.2f",
    "r": "z.2f",
    "stress": ".1f",
    "repeatability": ".2f",
    "flag": "",
}
_CHOOSER_COLUMNS = {
    "choices": "d",
    "first_share": ".2f",
    "zeta": ".2f",
    "repeat_agreement": ".2f",
    "panel_agreement": ".2f",
    "flag": "",
}


def reliability(
    context: typer.Context,
    table: Annotated[Path | None, typer.Argument(metavar="[R.csv]", help="Ratings, in place of the study's.")] = None,
    choices: ChoicesFile = None,
    factor: Factors = None,
    column: Column = None,
    scale: ScaleName = None,
    ends: Ends = None,
    exclude: Exclude = None,
    as_json: AsJson = False,
) -> None:
    """Say how well the observers agree, and flag any who do not."""
    from ..api import models

    found = models.reliability(
        table if table or choices else context.obj,
        choices=choices,
        scale=scale,
        exclude=exclude or (),
        ends=ends,
        factors=factor or (),
        columns=columns_of(column),
    )
    from ..analysis.paired.results import ChoiceFit
    from .choices_text import choice_lines

    figures = found.model_dump()
    if isinstance(found, ChoiceFit):
        show(figures, as_json, choice_lines(found))
        observer_columns = _CHOOSER_COLUMNS
    else:
        show(figures, as_json, reliability_text(figures))
        observer_columns = _OBSERVER_COLUMNS
    if figures["by_observer"] and not as_json:
        print()
        show_rows([row | {"flag": row["flag"] or None} for row in figures["by_observer"]], observer_columns)


def fit(
    context: typer.Context,
    ratings: RatingsFile = None,
    choices: ChoicesFile = None,
    responses: ResponsesFile = None,
    guess: Annotated[float | None, typer.Option(metavar="P", help="Their guess rate; 0.5. For yes/no, 0.")] = None,
    axis: Annotated[
        str | None, typer.Option(metavar="linear|log", help="Their axis; as the levels are spaced.")
    ] = None,
    factor: Factors = None,
    column: Column = None,
    scale: ScaleName = None,
    model: Annotated[str, typer.Option(metavar="thurstone|bradley-terry", help="For choices.")] = "thurstone",
    ends: Ends = None,
    exclude: Exclude = None,
    spectra: Spectra = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the spectral model, as JSON.")] = None,
    level_edges: Edges = None,
    best: Best = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """Analyse answers: means, effects, scales, thresholds and reliability. With spectra, also model the scores."""
    from ..files import check_new
    from ..study.folder import read_setup

    is_of_tables = any([spectra, ratings, choices, responses])
    if not is_of_tables and read_setup(study_folder(context.obj)).study.is_semantic:
        semantic.fit(context, save=save, scale=[scale] if scale else None, exclude=exclude, as_json=as_json)
        return
    if save:
        save = save.expanduser()
        check_new(save)
    with progress_bar("fit") as progress:
        from ..api import models
        from .fit_text import fit_lines

        found = models.fit(
            None if is_of_tables else context.obj,
            spectra=expand_paths(spectra) if spectra else None,
            ratings=ratings,
            choices=choices,
            responses=responses,
            guess=guess,
            axis=axis,
            factors=factor or (),
            columns=columns_of(column),
            model=model,
            scale=scale,
            ends=ends,
            level_edges=level_edges,
            best=cast(Any, best),
            unit=unit,
            exclude=exclude or (),
            progress=progress,
        )
    lines = list(fit_lines(found))
    if save:
        found.require_model().save(save)
        lines.append(f"Saved {save}. `labctl predict` scores lamps with it.")
    if not is_of_tables:
        lines.append(f"Next: {command(context.obj, 'report')}")
    show(found.summary() | {"model": json_path(save)}, as_json, lines)


def report(
    context: typer.Context,
    spectra: Spectra = None,
    ratings: RatingsFile = None,
    choices: ChoicesFile = None,
    factor: Factors = None,
    model: Annotated[
        str | None, typer.Option(metavar="thurstone|bradley-terry", help="For a table of choices.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="OUT.html", help="A new file; a study's is in reports/.")] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Save the figures as PDF, besides SVG.")] = False,
    ends: Ends = None,
    level_edges: Edges = None,
    best: Best = None,
    unit: Unit = None,
    scale: ScaleName = None,
    exclude: Exclude = None,
    column: Column = None,
    as_json: AsJson = False,
) -> None:
    """Write the self-contained HTML report, with its figures and tables as files beside it."""
    if not any([spectra, ratings, choices, factor, model, ends, level_edges, best, unit, scale, exclude, column]):
        _report_study(study_folder(context.obj), out, pdf, as_json)
        return
    if not (out and (ratings or choices)):
        raise InputError("A report of tables needs --out, and --ratings or --choices. A study's needs no option.")
    tell("Fitting and drawing...")
    from ..api import models

    found = models.fit(
        spectra=expand_paths(spectra) if spectra else None,
        ratings=ratings,
        choices=choices,
        factors=factor or (),
        model=model or "thurstone",
        columns=columns_of(column),
        ends=ends,
        level_edges=level_edges,
        scale=scale,
        exclude=exclude or (),
        best=cast(Any, best),
        unit=unit,
    )
    path = models.write_report(found, out, pdf=pdf)
    _show_report(path, found.notes, found.simulated, as_json)


def _report_study(folder: Path, out: Path | None, pdf: bool, as_json: bool) -> None:
    """Write a study's report, which it can have before it has a fit."""
    tell("Fitting and drawing...")
    from ..report.page import write_report
    from ..study.folder import read_setup

    setup = read_setup(folder)
    if out:
        out = out.expanduser().resolve()
    path, found = write_report(setup, out, pdf=pdf)
    if found:
        _show_report(path, found.notes, found.simulated, as_json)
    else:
        _show_report(path, [], setup.rig.simulated, as_json)


def _show_report(path: Path, notes: Sequence[str], simulated: bool, as_json: bool) -> None:
    for note in notes:
        tell(printable(note))
    show({"report": str(path), "notes": notes, "simulated": simulated}, as_json, [f"Report: {path}"])


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `fit --save`, or a fitted study's folder.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Lamps' spectra, or CIE names like LED-B3.")],
    unit: Unit = None,
    lux: Annotated[float | None, typer.Option(metavar="X", help="Score all at this illuminance.")] = None,
    scale: ScaleName = None,
    as_json: AsJson = False,
) -> None:
    """Score lamps with a model, and rank them."""
    from ..api import models

    fitted = models.read_model(model, scale)
    rows = models.predict(fitted, expand_paths(files), unit, lux=lux)
    if as_json:
        show_json(rows)
        return
    rows.sort(key=lambda row: row["rank"] or math.inf)
    columns = {"rank": "d", "score": ".2f", "low": ".2f", "high": ".2f", "level": ""}
    if not fitted.meaning.compares_whites:
        rows.sort(key=lambda row: row["group_k"] or math.inf)
        columns = {"group_k": "d"} | columns
    if fitted.lux_range:
        columns["lux"] = ".4g"
    columns |= {"cct_k": ".0f", "rf": ".0f", "rg": ".0f", "damage_mw_lm": ".3g"}
    show_rows(rows, columns, note_key="outside")

    at_lux = f", at {fitted.lux:g} lx" if fitted.lux and not fitted.lux_range else ""
    tell(printable(f"{fitted.description()} The intervals are 95%{at_lux}."))


def published(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Spectra, with --constants.")] = None,
    scores: Annotated[
        tuple[float, float, float, float, float] | None, typer.Option(metavar="X X X X X", help="Each scaled to 0..1.")
    ] = None,
    constants: Annotated[Path | None, typer.Option(metavar="C.toml", help="Those that the paper omits.")] = None,
    bias: Annotated[
        str, typer.Option(metavar="subtract|add", help="The paper subtracts, and MATLAB adds.")
    ] = "subtract",
    inputs: Annotated[str, typer.Option(metavar="0..1|-1..1", help="The paper says the first.")] = "0..1",
    as_json: AsJson = False,
) -> None:
    """Evaluate the network whose weights the paper prints."""
    from ..api import models

    spectra = expand_paths(files) if files else None
    rows = models.published(
        scores, constants=constants, spectra=spectra, bias=cast(Any, bias), inputs=cast(Any, inputs)
    )
    if as_json:
        show_json(rows)
    else:
        show_rows(rows, {"output": ".6f", "rating": ".3f"}, note_key="outside")
