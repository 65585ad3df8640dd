"""Starting a study, and its results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from .app import AsJson, client_of, command, show, tell

Json = dict[str, Any]


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds no study yet.")],
    template: Annotated[str, typer.Option(help="fidelity, or sweep for a lamp with no observers.")] = "fidelity",
    as_json: AsJson = False,
) -> None:
    """Start a study, on a simulated rig."""
    from ..study.folder import create

    folder = context.obj / folder.expanduser()
    create(folder, template)
    lines = [f"Wrote study.toml and a simulated rig.toml in {folder}.", f"Next: {command(folder, 'check')}"]
    show({"study": str(folder.resolve())}, as_json, lines)


def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Validate, connect, and print a session's duration and dose."""
    result = client_of(context).check()
    lines = [
        "study.toml and rig.toml are valid, and every instrument answers.",
        *(f"  {name}: {found}" for name, found in result["instruments"].items()),
        *(_describe_session(result) if "session_s" in result else []),
        result["next"],
    ]
    show(result, as_json, lines)


def _describe_session(outlook: Json) -> Iterator[str]:
    minutes = round(outlook["session_s"] / 60)
    yield (
        f"A session has {outlook['trials']} scored trials of {outlook['conditions']} conditions, and takes "
        f"{minutes // 60} h {minutes % 60} min after a warm-up of {outlook['warm_up_s'] / 60:g} min."
    )
    for each in outlook["exhibits"]:
        yield (
            "  {name}: up to {session_lux_hours:.1f} lx h a session; so far {lux_hours_so_far:.1f} lx h, "
            "and a damage dose of at least {damage_j_m2_so_far:.0f} J/m2"
        ).format(**each)


def fit(context: typer.Context, as_json: AsJson = False) -> None:
    """Compute reliability, and validate the models."""
    from ..address import study_folder
    from ..study.folder import read_setup

    setup = read_setup(study_folder(context.obj))
    tell("Fitting...")
    from ..analysis.fit import fit_study

    summary = fit_study(setup).summary()
    show(summary, as_json, [*describe_fit(summary), f"Next: {command(context.obj, 'report')}"])


def describe_fit(summary: Json) -> Iterator[str]:
    yield "Observers: {observers}. Scored ratings: {trials:,}. Conditions: {conditions}.".format(**summary)
    if summary["alpha"] is not None:
        yield "Cronbach's alpha {alpha:.3f}; ICC(2,1) {icc2_1:.3f}.".format(**summary)
    if summary["models"]:
        yield (
            "Held-out RMSE: "
            + ", ".join(f"{name} {model['rmse']:.2f}" for name, model in summary["models"].items())
            + "."
        )
    yield from summary["notes"]
    if summary["left_out"]:
        yield f"Runs left out: {len(summary['left_out'])}. The report says why."


def report(context: typer.Context, as_json: AsJson = False) -> None:
    """Write the study's self-contained HTML report."""
    from ..address import study_folder
    from ..study.folder import read_setup

    setup = read_setup(study_folder(context.obj))
    tell("Fitting and drawing...")
    from ..report.page import write_report

    path, _ = write_report(setup)
    show({"report": str(path), "simulated": setup.rig.simulated}, as_json, [f"Report: {path}"])
