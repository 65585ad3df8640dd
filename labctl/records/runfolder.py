"""A study's run folders, found without opening any HDF5."""

from pathlib import Path

from .events import RunStarted
from .journal import Journal

RUNS_FOLDER = "runs"
JOURNAL_FILE = "journal.sqlite"
HDF5_FILE = "run.h5"
SWEEP_PLOT_FILE = "sweep.png"
SWEEP_TABLE_FILE = "sweep.csv"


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
