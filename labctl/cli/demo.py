"""The whole museum study on the simulated bench, through the same jobs as the separate commands."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, LabError
from .app import SIMULATED, AsJson, command, show, tell
from .steps import describe_fit

if TYPE_CHECKING:
    from ..client import Client

FOLDER_NAME = "labctl-demo"


def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=f"By default a new {FOLDER_NAME}.")] = None,
    observers: Annotated[int, typer.Option(min=1, max=999, metavar="N")] = 34,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N")] = 1,
    as_json: AsJson = False,
) -> None:
    """Run the whole museum study on a simulated bench."""
    from ..client import connect
    from ..study.folder import create, read_setup

    folder = context.obj / folder.expanduser() if folder else _unused_folder(context.obj)
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and the demo overwrites nothing. Name a new folder.")
    create(folder, "fidelity", seed)
    tell(f"{SIMULATED} The museum lighting study, in {folder}")
    with connect(folder) as client:
        try:
            _run_jobs(client, observers)
        finally:
            client.shutdown()
    tell("Fitting and drawing...")
    from ..report.page import write_report

    report, fit = write_report(read_setup(folder.resolve()))
    assert fit is not None
    lines = [
        *describe_fit(fit.summary()),
        f"Report: {report}",
        f"Next, run one more observer: {command(folder, f'run --observer S{observers + 1:02} --simulate')}",
    ]
    show(fit.summary() | {"report": str(report), "study": str(folder.resolve())}, as_json, lines)


def _unused_folder(parent: Path) -> Path:
    names = itertools.chain([FOLDER_NAME], (f"{FOLDER_NAME}-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())


def _run_jobs(client: "Client", observers: int) -> None:
    from .follow import drive, progress_bars

    def follow_progress(event: dict[str, Any]) -> None:
        if event["type"] == "progress":
            bars.update(task, completed=event["done"], total=event["total"], label=event["label"])

    def do(job: str) -> None:
        if failures := drive(client, client.start(job), follow_progress).get("failures"):
            raise LabError("\n".join(failures))

    with progress_bars() as bars:
        client.check()
        for job in ("calibrate", "design", "tune"):
            task = bars.add_task(job, total=None, label="")
            do(job)
        sessions = bars.add_task("observers", total=observers, label="")
        task = bars.add_task("session", total=None, label="")
        for number in range(1, observers + 1):
            bars.reset(task)
            if drive(client, client.start("run", observer=f"S{number:02}", simulate=True), follow_progress)["drift"]:
                do("tune")
            bars.advance(sessions)
