"""A study's run folders, found without opening any HDF5."""

from pathlib import Path

from ..errors import InputError
from ..settings import label_key
from ..study.folder import STUDY_FILE, Setup
from .events import RunStarted, Scheduled, SweepPlanned
from .journal import Journal

RUNS_FOLDER = "runs"
REPORTS_FOLDER = "reports"
JOURNAL_FILE = "journal.sqlite"
HDF5_FILE = "run.h5"
BEHIND_MARK = ".behind"
"""In the folder of a run whose files could not be written from its journal."""
SWEEP_PLOT_FILE = "sweep.png"
SWEEP_TABLE_FILE = "sweep.csv"
FIT_FILE, MODEL_FILE, REPORT_FILE, REPORT_PARTS_FOLDER = "fit.json", "model.json", "report.html", "report-parts"
SEMANTIC_MODEL_FILE = "semantic-model.json"


def output_path(setup: Setup, name: str) -> Path:
    """A rehearsal's output never takes the place of a real study's."""
    return setup.folder / REPORTS_FOLDER / (f"simulated-{name}" if setup.rig.simulated else name)


def is_outdated(output: Path, *grounds: Path) -> bool:
    """Whether one of the reports folder's files is missing, or older than study.toml, a session or those grounds."""
    study = output.parent.parent
    sessions = (study / RUNS_FOLDER).glob(f"*session-*/{JOURNAL_FILE}*")
    changes_s = (each.stat().st_mtime for each in [study / STUDY_FILE, *sessions, *grounds] if each.exists())
    return not output.exists() or max(changes_s) > output.stat().st_mtime


def number_of(run: Path) -> int:
    """The number that starts the folder's name, or 0."""
    prefix = run.name.partition("-")[0]
    return int(prefix) if prefix.isdecimal() else 0


def is_sweep(run: Path) -> bool:
    return run.name.partition("-")[2].removeprefix("simulated-") == "sweep"


def run_folders(study: Path) -> list[Path]:
    files = [file for name in (JOURNAL_FILE, HDF5_FILE) for file in (study / RUNS_FOLDER).glob(f"*/{name}")]
    return sorted({file.parent for file in files}, key=lambda run: (number_of(run), run.name))


def start_of(run: Path) -> RunStarted | None:
    """None if the run has no journal, or crashed before its first event."""
    if not (run / JOURNAL_FILE).exists():
        return None
    with Journal(run / JOURNAL_FILE) as journal:
        return journal.first(RunStarted)


def same_observer(first: str, second: str) -> bool:
    return label_key(first) == label_key(second)


def is_session_of(run: Path, observer: str) -> bool:
    return same_observer(run.name.partition("-session-")[2], observer)


def sessions_of(study: Path, observer: str) -> list[tuple[Path, RunStarted]]:
    runs = [run for run in run_folders(study) if is_session_of(run, observer)]
    return [(run, start) for run in runs if (start := start_of(run))]


def named_session(study: Path, name: str, simulated: bool) -> Path:
    """By its run's name, or by its observer's if they have no other."""
    if runs := [run for run in run_folders(study) if run.name == name]:
        return runs[0]
    runs = [run for run, start in sessions_of(study, name) if start.stamp.simulated == simulated]
    if not runs:
        raise InputError(f"This study has no observer or run {name!r}. Its sessions are the folders under runs/.")
    if len(runs) > 1:
        raise InputError(f"{name} has several sessions. Name one of: {', '.join(run.name for run in runs)}.")
    return runs[0]


def is_unfinished(run: Path) -> bool:
    """Whether it is a session or sweep that has a plan, and did not reach its end."""
    with Journal(run / JOURNAL_FILE) as journal:
        ended = journal.ending()
        return not (ended and ended.outcome == "done") and bool(journal.count(Scheduled) + journal.count(SweepPlanned))


def session_to_resume(sessions: list[tuple[Path, RunStarted]]) -> tuple[Path, RunStarted] | None:
    """Of one observer's: the latest visit if that is unfinished, or else the latest pilot if that is."""
    latest = {}
    for run, start in sessions:
        with Journal(run / JOURNAL_FILE) as journal:
            if scheduled := journal.first(Scheduled):
                latest[not scheduled.visit] = run, start
    return next((each for _, each in sorted(latest.items()) if is_unfinished(each[0])), None)


def unfinished(study: Path, simulated: bool) -> list[RunStarted]:
    """The sweeps and sessions that can be resumed, in order."""
    runs = [
        (run, start) for run in run_folders(study) if (start := start_of(run)) and start.stamp.simulated == simulated
    ]

    def is_next(run: Path, start: RunStarted) -> bool:
        theirs = [each for each in runs if same_observer(each[1].observer, start.observer)]
        return not start.observer or session_to_resume(theirs) == (run, start)

    return [start for run, start in runs if is_unfinished(run) and is_next(run, start)]
