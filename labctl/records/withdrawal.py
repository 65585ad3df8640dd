"""Taking an observer out of a study. The ledger names no one, and keeps the dose and the place in the Latin square."""

import shutil
from pathlib import Path

from ..errors import InputError
from .runfolder import (
    FIT_FILE,
    MODEL_FILE,
    REPORT_FILE,
    REPORT_PARTS_FOLDER,
    REPORTS_FOLDER,
    RUNS_FOLDER,
    SEMANTIC_MODEL_FILE,
    is_session_of,
)


def runs_of(study: Path, observer: str) -> list[Path]:
    """By the folders' names, so that a run whose files are broken is found too."""
    runs = [run for run in (study / RUNS_FOLDER).glob("*") if is_session_of(run, observer)]
    if not observer or not runs:
        raise InputError(f"This study has no observer {observer!r}. Its sessions are the folders under runs/.")
    return sorted(runs)


def withdraw(study: Path, observer: str) -> list[Path]:
    """Delete the observer's runs, and the fits and reports, which hold their ratings."""
    runs = runs_of(study, observer)
    for prefix in ("", "simulated-"):
        if (parts := study / REPORTS_FOLDER / f"{prefix}{REPORT_PARTS_FOLDER}").is_dir():
            shutil.rmtree(parts)
        for name in (FIT_FILE, MODEL_FILE, SEMANTIC_MODEL_FILE, REPORT_FILE):
            (study / REPORTS_FOLDER / f"{prefix}{name}").unlink(missing_ok=True)
    for run in runs:
        shutil.rmtree(run)
    return runs
