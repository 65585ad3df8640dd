"""The steps of a study, in their order."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from .app import AsJson, client_of, command, show, tell

Json = dict[str, Any]


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds no study yet.")],
    template: Annotated[str, typer.Option(help="The kind of study.")] = "fidelity",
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
    minutes = round(result["session_s"] / 60)
    lines = [
        "study.toml and rig.toml are valid, and every instrument answers.",
        *(f"  {name}: {found}" for name, found in result["instruments"].items()),
        f"A session has {result['trials']} scored trials of {result['conditions']} conditions, and takes "
        f"{minutes // 60} h {minutes % 60} min after a warm-up of {result['warm_up_s'] / 60:g} min.",
        *(
            "  {name}: up to {session_lux_hours:.1f} lx h a session; {lux_hours_so_far:.1f} lx h so far".format(**each)
            for each in result["exhibits"]
        ),
        result["next"],
    ]
    show(result, as_json, lines)


def _run_job(context: typer.Context, job: str, **options: Any) -> Json:
    from .follow import Terminal, drive

    client = client_of(context)
    run = client.start(job, **options)
    with closing(Terminal(client)) as terminal:
        return drive(client, run, terminal)


def calibrate(context: typer.Context, as_json: AsJson = False) -> None:
    """Measure both lamps, the room's light and the leakage."""
    result = _run_job(context, "calibrate")
    lamps = [
        "  {name} lamp: {full_lux:.0f} lx at full; room light {room_lux:.2f} lx; leakage {leakage:.2%}".format(
            name=name, **lamp
        )
        for name, lamp in result["lamps"].items()
    ]
    show(
        result,
        as_json,
        [f"Stored calibration {result['id']}.", *lamps, f"Next: {command(context.obj, 'design')}"],
    )


def design(context: typer.Context, as_json: AsJson = False) -> None:
    """Design the test, reference and adaptation lights."""
    result = _run_job(context, "design")
    conditions = [light for light in result["lights"] if light["role"] == "condition"]
    lines = [f"Stored design {result['id']}, with {len(conditions)} conditions."]
    for cct_k in dict.fromkeys(light["cct_k"] for light in conditions):
        rf, rg = ([light[name] for light in conditions if light["cct_k"] == cct_k] for name in ("rf", "rg"))
        lines.append(f"  {cct_k:g} K: Rf {min(rf):g}-{max(rf):g}, Rg {min(rg):g}-{max(rg):g}")
    show(result, as_json, [*lines, f"Next: {command(context.obj, 'tune')}"])


def tune(context: typer.Context, as_json: AsJson = False) -> None:
    """Bring each light within tolerance by measurement."""
    result = _run_job(context, "tune")
    simulate = " --simulate" * result["simulated"]
    lines = [
        "{passed} of {conditions} conditions passed: {readings} readings, and {confirmations} to confirm.".format(
            **result
        ),
        "{passed} of {lights} references and adaptation lights passed.".format(**result["supporting"]),
        *(result["failures"] or [f"Next: {command(context.obj, 'run --observer P01')}{simulate}"]),
    ]
    show(result, as_json, lines)
    if result["failures"]:
        tell("Error: no session can start until every light passes.")
        raise typer.Exit(1)


def run(
    context: typer.Context,
    observer: Annotated[str, typer.Option(metavar="ID", help="A pseudonym, like P01.")],
    simulate: Annotated[bool, typer.Option("--simulate", help="Let a simulated observer answer.")] = False,
    speed: Annotated[float | None, typer.Option(min=0, metavar="X", help="Run a simulated rig X times faster.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Start the session and return.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one observer's session. Ctrl-C stops it; closing the terminal does not."""
    options: Json = {"observer": observer, "simulate": simulate, "speed": speed}
    if detach:
        name = client_of(context).start("run", **options)
        return show({"run": name}, as_json, [f"Started {name}.", f"Follow it: {command(context.obj, 'watch')}"])
    result = _run_job(context, "run", **options)
    lines = [
        "Stored {trials} ratings in runs/{run}; {missed} trials were missed.".format(**result),
        f"Next: another observer, or {command(context.obj, 'report')}",
    ]
    return show(result, as_json, lines)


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
