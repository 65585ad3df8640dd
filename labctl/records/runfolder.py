"""The names of a study's run folders and reports."""

from pathlib import Path

from ..settings import label_key
from ..study.folder import Setup

RUNS_FOLDER = "runs"
REPORTS_FOLDER = "reports"
JOURNAL_FILE = "journal.sqlite"
HDF5_FILE = "run.h5"
BEHIND_MARK = ".behind"
"""In the folder of a run whose files could not be written from its journal."""
SWEEP_PLOT_FILE = "sweep.png"
SWEEP_TABLE_FILE = "sweep.csv"
FIT_FILE = "fit.json"
MODEL_FILE = "model.json"
SEMANTIC_MODEL_FILE = "semantic-model.json"
REPORT_FILE = "report.html"
REPORT_PARTS_FOLDER = "report-parts"


def output_path(setup: Setup, name: str) -> Path:
    """Give a file's path under reports/. A rehearsal's output never takes the place of a real study's."""
    return setup.folder / REPORTS_FOLDER / (f"simulated-{name}" if setup.rig.simulated else name)


def number_of(run_name: str) -> int:
    """Give the number that starts a run's name, or 0."""
    prefix = run_name.partition("-")[0]
    return int(prefix) if prefix.isdecimal() else 0


def same_observer(first: str, second: str) -> bool:
    return label_key(first) == label_key(second)
