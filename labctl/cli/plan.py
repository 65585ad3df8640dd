"""`labctl plan`: study designs, compared by simulation."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..messages.status_text import duration
from .output import AsJson, progress_bar, show, show_rows, tell
from .reading import Column, columns_of
from .root import command

if TYPE_CHECKING:
    from ..api.plan import Option, StudyPlan

_LEGEND = """\
An observer rates `each` of the lights, on so many exhibits. `error` is the default model's expected RMSE on new lights.
The truths are made up, so trust `to now` more. `worst` is that ratio on the kind of truth that suits the design least.
+/- is the simulation's standard error."""


def plan(
    context: typer.Context,
    precision: Annotated[
        float | None, typer.Option(metavar="P", help="Half the 95% interval wanted; in % for thresholds and lux.")
    ] = None,
    pilot: Annotated[
        Path | None, typer.Option(metavar="R.csv", help="Ratings, or a study, to take noise from.")
    ] = None,
    column: Column = None,
    hours: Annotated[float | None, typer.Option(metavar="H", help="Find the best within these observer-hours.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the recommendation into study.toml.")] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the simulation.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Say how many trials and observers a study needs. For a spectral model, compare designs."""
    with progress_bar("plan", "simulated studies") as progress:
        from ..api import plan

        found = plan.plan(
            context.obj,
            pilot=pilot,
            columns=columns_of(column),
            hours=hours,
            apply=apply,
            precision=precision,
            seed=seed,
            progress=progress,
        )
    if not isinstance(found, plan.StudyPlan):
        from .precision_text import precision_lines

        show(found.model_dump(), as_json, precision_lines(found))
        return
    show(found.model_dump(), as_json, _noise_lines(found))
    if not as_json:
        print()
        rows = [_design_row(each) for each in (found.now, found.recommended, *found.alternatives)]
        show_rows(rows, {key: "s" for key in rows[0] if key != "name"})
        print("", _LEGEND, *found.notes, "", *_advice_lines(found, context.obj), sep="\n", flush=True)
    for warning in found.warnings:
        tell(f"Warning: {warning}")


def _noise_lines(found: "StudyPlan") -> Iterator[str]:
    """Say which SDs of the noise were measured, and which are assumed."""
    texts = {name: f"{name.replace('_', ' ')} {sd:.2f}" for name, sd in found.noise.items()}
    measured = ", ".join(text for name, text in texts.items() if name not in found.assumed)
    assumed = ", ".join(text for name, text in texts.items() if name in found.assumed)
    yield f"Noise, on a scale of 0-10, is from {found.noise_from}."
    if len(found.assumed) < len(found.noise):
        yield f"  Measured SDs: {measured}."
        yield f"  Assumed, since those ratings cannot give them: {assumed}."
    else:
        yield f"  Assumed SDs: {assumed}."


def _design_row(option: "Option") -> dict[str, Any]:
    """Write a design's size, cost and expected error as the table's cells."""
    return {
        "name": option.name,
        "lights": str(option.conditions),
        "each": str(option.conditions_each),
        "exhibits": str(option.exhibits_each),
        "observers": str(option.observers),
        "session": duration(option.session_s),
        "hours": f"{option.hours:.1f}",
        "tuning": duration(option.tuning_s),
        "error": f"{option.error:.3f} +/-{option.error_se:.3f}",
        "to now": f"{option.error_ratio:.2f} +/-{option.error_ratio_se:.2f}",
        "worst": f"{option.worst_error_ratio:.2f}",
    }


def _advice_lines(found: "StudyPlan", folder: Path) -> list[str]:
    """Say what the recommended design gains, and what it sets in study.toml."""
    now = found.now
    best = found.recommended
    if not found.toml:
        return ["No design that was tried is better. Keep the study as it is."]
    gain = (
        f"The recommended design takes {best.hours:.1f} observer-hours, {best.hours / now.hours:.0%} of the present "
        f"{now.hours:.1f}, for {best.error_ratio:.2f} of the error."
    )
    if not found.applied:
        return [f"{gain} --apply sets these in study.toml:", "", found.toml.rstrip()]
    return [f"{gain} study.toml now has:", "", found.toml, f"Next: {command(folder, 'check')}"]
