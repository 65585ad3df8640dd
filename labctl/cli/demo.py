"""Whole studies, and a taster, on the simulated bench, through the same jobs as the separate commands."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, LabError
from ..messages.status_text import fit_text
from .app import SIMULATED, AsJson, client_of, command, show, tell
from .screen import has_terminal
from .session import run_session

if TYPE_CHECKING:
    from ..client import Client

FOLDER_NAME = "labctl-demo"
Jobs = dict[str, dict[str, Any]]
"""Each one's options."""
_LIGHT_JOBS: Jobs = {"calibrate": {}, "design": {}, "tune": {}}
_GLAZES = ["cyan-01..70", "yellow-01..70", "black-01..50", "red-01..60", "multi-01..60"]
_STUDIES: dict[str, tuple[str, Jobs]] = {
    "fidelity": ("The museum lighting study", _LIGHT_JOBS),
    "semantic": ("The ceramic colour study", {"samples": {"series": _GLAZES}}),
}


def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=f"By default a new {FOLDER_NAME}.")] = None,
    template: Annotated[str, typer.Option(help="fidelity for museum lighting, or semantic for glazes.")] = "fidelity",
    observers: Annotated[int | None, typer.Option(min=1, max=999, metavar="N", help="34, or 50 for glazes.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N")] = 1,
    as_json: AsJson = False,
) -> None:
    """Run a whole study on a simulated bench."""
    from ..client import connect
    from ..study.folder import create, read_setup

    if template not in _STUDIES:
        raise InputError(f"There is no demo of {template!r}. Use --template {' or '.join(_STUDIES)}.")
    (title, jobs), folder = _STUDIES[template], _new_folder(context.obj, folder, FOLDER_NAME)
    create(folder, template, seed=seed)
    observers = observers or read_setup(folder).study.observers
    tell(f"{SIMULATED} {title}, in {folder}")
    with connect(folder) as client:
        try:
            _run_jobs(client, jobs, observers)
        finally:
            client.shutdown()
    tell("Fitting and drawing...")
    from ..report.page import write_report

    report, fit = write_report(read_setup(folder.resolve()))
    assert fit is not None
    summary = fit.summary()
    lines = [
        *fit_text(summary),
        f"Report: {report}",
        f"Next, run one more observer: {command(folder, f'run --observer S{observers + 1:02} --simulate')}",
    ]
    if "scales" in summary:
        summary |= {"trials": summary["ratings"], "conditions": summary["stimuli"]}
        lines[-1] = f"Next, choose glazes: {command(folder, 'semantic suggest warm=4 quiet=4')}, or with --ui"
    show(summary | {"report": str(report), "study": str(folder.resolve())}, as_json, lines)


def try_(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default a new labctl-taster.")] = None,
) -> None:
    """Be the observer in a simulated two-minute session."""
    from ..study.folder import create

    if not has_terminal():
        raise InputError("`labctl try` draws the simulated cabinets, and so needs a terminal.")
    context.obj = _new_folder(context.obj, folder, "labctl-taster")
    create(context.obj, "taster", warm_up_s=0, warm_up_loss=0)
    tell(f"{SIMULATED} Making five lights, in {context.obj}")
    _run_jobs(client_of(context), _LIGHT_JOBS, observers=0)
    run_session(context, observer="me")


def _new_folder(parent: Path, named: Path | None, usual_name: str) -> Path:
    names = itertools.chain([usual_name], (f"{usual_name}-{number}" for number in itertools.count(2)))
    folder = parent / (named.expanduser() if named else next(name for name in names if not (parent / name).exists()))
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and this command overwrites nothing. Name a new folder.")
    return folder


def _run_jobs(client: "Client", jobs: Jobs, observers: int) -> None:
    from .follow import drive, progress_bars

    def follow_progress(event: dict[str, Any]) -> None:
        if event["type"] == "progress":
            bars.update(task, completed=event["done"], total=event["total"], label=event["label"])

    def do(job: str) -> None:
        if failures := drive(client, client.start(job, **jobs[job]), follow_progress).get("failures"):
            raise LabError("\n".join(failures))

    with progress_bars() as bars:
        client.check()
        for job in jobs:
            task = bars.add_task(job, total=None, label="")
            do(job)
        sessions = bars.add_task("observers", total=observers, label="", visible=bool(observers))
        task = bars.add_task("session", total=None, label="", visible=bool(observers))
        for number in range(1, observers + 1):
            bars.reset(task)
            if drive(client, client.start("run", observer=f"S{number:02}", simulate=True), follow_progress)["drift"]:
                do("tune")
            bars.advance(sessions)
