"""Whole studies, and a taster, on the simulated bench, through the same jobs as the separate commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError, LabError
from ..messages.status_text import fit_text
from .output import SIMULATED, AsJson, progress_bars, show, tell
from .root import client_of, command
from .screen import has_terminal
from .session import run_session

if TYPE_CHECKING:
    from rich.progress import TaskID

    from ..client import Client

FOLDER_NAME = "labctl-demo"
Jobs = dict[str, dict[str, Any]]
"""The options of each job, by its name."""
_LIGHT_JOBS: Jobs = {"calibrate": {}, "design": {}, "tune": {}}
_GLAZES = ["cyan-01..70", "yellow-01..70", "black-01..50", "red-01..60", "multi-01..60"]
_STUDIES: dict[str, tuple[str, Jobs]] = {
    "ratings": ("Ratings of nine lights", _LIGHT_JOBS),
    "pairs": ("Paired comparisons of nine lights", _LIGHT_JOBS),
    "adjust": ("Neutral white by adjustment", _LIGHT_JOBS),
    "threshold": ("The threshold for a redder white", _LIGHT_JOBS),
    "fidelity": ("The museum lighting study", _LIGHT_JOBS),
    "semantic": ("The ceramic colour study", {"samples": {"series": _GLAZES}}),
}
_NAMES = ", ".join(_STUDIES)


def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=f"By default a new {FOLDER_NAME}.")] = None,
    template: Annotated[str, typer.Option(metavar="NAME", help=f"{_NAMES}: see `labctl init --help`.")] = "fidelity",
    observers: Annotated[int | None, typer.Option(min=1, max=999, metavar="N", help="As the study plans.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N")] = 1,
    as_json: AsJson = False,
) -> None:
    """Run a whole study on a simulated bench."""
    from ..client import connect
    from ..study.folder import create, read_setup

    if template not in _STUDIES:
        raise InputError(f"There is no demo of {template!r}. Give --template one of: {_NAMES}.")
    title, jobs = _STUDIES[template]
    folder = _new_folder(context.obj, folder, FOLDER_NAME)
    create(folder, template, seed=seed)
    observers = observers or read_setup(folder).study.observers
    tell(f"{SIMULATED} {title}, in {folder}")
    with connect(folder) as client:
        try:
            _run_jobs(client, jobs, observers)
        finally:
            client.shutdown()
    tell("Fitting and drawing...")
    from ..analysis.results import Fit
    from ..report.page import write_report

    setup = read_setup(folder.resolve())
    report, fit = write_report(setup)
    assert fit is not None
    summary = fit.summary()
    if setup.study.conditions:
        from .demo_truth import truth_and_lines
        from .fit_text import fit_lines

        assert isinstance(fit, Fit)
        summary["truth"], truth_lines = truth_and_lines(setup, fit)
        lines = [*fit_lines(fit), *truth_lines]
    else:
        lines = list(fit_text(summary))
    lines.append(f"Report: {report}")
    if setup.study.is_semantic:
        summary |= {"trials": summary["ratings"], "conditions": summary["stimuli"]}
        lines.append(f"Next, choose glazes: {command(folder, 'semantic suggest warm=4 quiet=4')}, or with --ui")
    else:
        next_run = command(folder, f"run --observer S{observers + 1:02} --simulate")
        lines.append(f"Next, run one more observer: {next_run}")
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
    """Choose an empty folder: the one named, or else the usual name, with a number if that is taken."""
    if named:
        folder = parent / named.expanduser()
        if folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty, and this command overwrites nothing. Name a new folder.")
        return folder
    folder = parent / usual_name
    number = 1
    while folder.exists():
        number += 1
        folder = parent / f"{usual_name}-{number}"
    return folder


def _run_jobs(client: "Client", jobs: Jobs, observers: int) -> None:
    """Run the jobs, and then the simulated observers. Tune again whenever a session finds that the lights drift."""
    from .follow import follow_own_job

    bars = progress_bars()

    def run(task: "TaskID", job: str, **options: Any) -> dict[str, Any]:
        """Run one job to its end, with its progress on the task's bar."""

        def show_progress(event: dict[str, Any]) -> None:
            if event["type"] == "progress":
                bars.update(task, completed=event["done"], total=event["total"], label=event["label"])

        return follow_own_job(client, client.start(job, **options), show_progress)

    def prepare(task: "TaskID", job: str) -> None:
        result = run(task, job, **jobs[job])
        if result.get("failures"):
            raise LabError("\n".join(result["failures"]))

    with bars:
        client.check()
        for job in jobs:
            prepare(bars.add_task(job, total=None, label=""), job)
        observers_task = bars.add_task("observers", total=observers, label="", visible=bool(observers))
        session_task = bars.add_task("session", total=None, label="", visible=bool(observers))
        for number in range(1, observers + 1):
            bars.reset(session_task)
            result = run(session_task, "run", observer=f"S{number:02}", simulate=True)
            if result["drift"]:
                prepare(session_task, "tune")
            bars.advance(observers_task)
