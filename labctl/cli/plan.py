"""`labctl plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..messages.status_text import duration
from .app import AsJson, command, show, show_rows, tell

if TYPE_CHECKING:
    from ..api.plan import Option, StudyPlan


def plan(
    context: typer.Context,
    pilot: Annotated[
        Path | None, typer.Option(metavar="R.csv", help="Ratings, or a study, to take noise from.")
    ] = None,
    hours: Annotated[float | None, typer.Option(metavar="H", help="Find the best within these observer-hours.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the recommendation into study.toml.")] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the simulation.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Compare study designs by simulation: observer-hours against the model's expected error."""
    from .follow import progress_bars

    with progress_bars(transient=True) as bars:
        task = bars.add_task("plan", total=None, label="simulated studies")
        from ..api import plan

        found = plan.plan(
            context.obj,
            pilot=pilot,
            hours=hours,
            apply=apply,
            seed=seed,
            progress=lambda done, total: bars.update(task, completed=done, total=total),
        )
    show(found.model_dump(), as_json, _noise(found))
    if not as_json:
        print()
        rows = [_row(each) for each in (found.now, found.recommended, *found.alternatives)]
        show_rows(rows, False, {key: "s" for key in rows[0] if key not in ("name", "simulated", "note")}, "note")
        print("", _LEGEND, *found.notes, "", *_advice(found, context.obj), sep="\n", flush=True)
    for warning in found.warnings:
        tell(f"Warning: {warning}")


_LEGEND = """\
An observer rates `each` of the lights, on so many exhibits. `error` is the default model's expected RMSE on new lights.
The truths are made up, so trust `to now` more. `worst` is that ratio on the kind of truth that suits the design least.
+/- is the simulation's standard error."""


def _noise(found: "StudyPlan") -> list[str]:
    def listed(*, assumed: bool) -> str:
        sds = [(name, sd) for name, sd in found.noise.items() if (name in found.assumed) == assumed]
        return ", ".join(f"{name.replace('_', ' ')} {sd:.2f}" for name, sd in sds)

    measured = [f"  Measured SDs: {listed(assumed=False)}."] * (len(found.assumed) < len(found.noise))
    rest = "Assumed, since those ratings cannot give them" if measured else "Assumed SDs"
    return [f"Noise, on a scale of 0-10, is from {found.noise_from}.", *measured, f"  {rest}: {listed(assumed=True)}."]


def _row(option: "Option") -> dict[str, Any]:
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
        "simulated": False,
        "note": "",
    }


def _advice(found: "StudyPlan", folder: Path) -> list[str]:
    now, best = found.now, found.recommended
    if not found.toml:
        return ["No design that was tried is better. Keep the study as it is."]
    gain = (
        f"The recommended design takes {best.hours:.1f} observer-hours, {best.hours / now.hours:.0%} of the present "
        f"{now.hours:.1f}, for {best.error_ratio:.2f} of the error."
    )
    if not found.applied:
        return [f"{gain} --apply sets these in study.toml:", "", found.toml.rstrip()]
    return [f"{gain} study.toml now has:", "", found.toml, f"Next: {command(folder, 'check')}"]
