"""Taking an observer out of a study, whole or not at all. The ledger names no one, and keeps the dose and the place.

Every file that is to go is first renamed, and every file that names the observer is swapped for a redacted one. If one
step fails, as when a viewer on Windows has a file open, all are undone. The ledger's entry then makes the withdrawal
final, and only after that is anything deleted. After a crash, another withdrawal finds the renamed files.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import DamagedFileError, InputError, LabError
from ..study.folder import STUDY_FILE, read_rig
from .events import RunStarted
from .fullest import can_be_rewritten, read_journal
from .journal import Journal, files_of
from .ledger_file import LedgerFile
from .mentions import files_in, names_a_run, start_in
from .redaction import redacted_row, redacted_study
from .revisions import Withdrawn
from .runfolder import (
    FIT_FILE,
    HDF5_FILE,
    JOURNAL_FILE,
    MODEL_FILE,
    REPORT_FILE,
    REPORT_PARTS_FOLDER,
    REPORTS_FOLDER,
    RUNS_FOLDER,
    SEMANTIC_MODEL_FILE,
    number_of,
    same_observer,
)
from .runs import write_hdf5

_OUTPUTS = (FIT_FILE, MODEL_FILE, SEMANTIC_MODEL_FILE, REPORT_FILE, REPORT_PARTS_FOLDER)
_LEAVING = ".withdrawing-"
"""Before the name of a file that is deleted once the withdrawal is final."""
_DRAFT = ".withdrawing-draft-"


@dataclass
class Withdrawal:
    """The runs and files of one observer. Finding them changes nothing."""

    study: Path
    observer: str
    sessions: dict[tuple[int, str], RunStarted] = field(default_factory=dict)
    """By each run's number and start."""
    unreadable: set[int] = field(default_factory=set)
    """The numbers of their runs that are known only by a folder's name."""
    places: set[Path] = field(default_factory=set)
    """Their runs' folders with every copy, and copies of their files and reports that lie elsewhere in the study."""

    @property
    def run_names(self) -> list[str]:
        return [start.run for start in self.sessions.values()]

    @property
    def names(self) -> list[str]:
        """The places, as a person would name them."""
        places = [place.relative_to(self.study) for place in sorted(self.places)]
        return [place.name if place.parent == Path(RUNS_FOLDER) else place.as_posix() for place in places]


def find(study: Path, observer: str) -> Withdrawal:
    """Look through the whole study, by what each file holds. A folder too damaged to read is known by its name."""
    found = Withdrawal(study, observer)
    theirs: dict[Path, RunStarted] = {}
    others: list[Path] = []
    for file in files_in(study):
        start = start_in(file)
        if start is None:
            continue
        if observer and same_observer(start.observer, observer):
            theirs[file] = start
        else:
            others.append(file)
    _add_readable_runs(found, theirs, others)
    _add_runs_by_name(found, others)
    if not found.places:
        raise InputError(f"This study has no observer {observer!r}. Its sessions are the folders under runs/.")
    found.places.update(_copies_of_outputs(found))
    return found


def _add_readable_runs(found: Withdrawal, theirs: dict[Path, RunStarted], others: list[Path]) -> None:
    """Add the observer's sessions and every copy of them. A folder goes whole only if it holds no other run."""
    for file, start in theirs.items():
        if not _is_in_another_study(file, found.study):
            found.sessions[number_of(start.run), start.started_utc] = start
    for file, start in theirs.items():
        if (number_of(start.run), start.started_utc) not in found.sessions:
            continue
        is_run_folder = file.parent.parent.name == RUNS_FOLDER or file.parent.name.startswith(start.run)
        if is_run_folder and not _holds_any(file.parent, others):
            found.places.add(file.parent)
        else:
            found.places.update(files_of(file))


def _add_runs_by_name(found: Withdrawal, others: list[Path]) -> None:
    """Add the folders under runs/ that bear the observer's ID, and in which no run can be read."""
    for folder in (found.study / RUNS_FOLDER).glob("*"):
        named = re.search(r"-session-(\w[\w-]*)", folder.name)
        if not (named and same_observer(named[1], found.observer)):
            continue
        if folder not in found.places and not _holds_any(folder, others):
            found.places.add(folder)
            found.unreadable.add(number_of(folder.name))


def _holds_any(folder: Path, files: list[Path]) -> bool:
    return any(folder in file.parents for file in files)


def _is_in_another_study(file: Path, study: Path) -> bool:
    """Say whether it lies in a study within this one, where the same ID may be another person's."""
    between = [folder for folder in file.parents if study in folder.parents]
    return any((folder / STUDY_FILE).exists() for folder in between)


def _outputs(study: Path) -> list[Path]:
    paths = [study / REPORTS_FOLDER / f"{prefix}{name}" for prefix in ("", "simulated-") for name in _OUTPUTS]
    return [path for path in paths if path.exists()]


def _copies_of_outputs(found: Withdrawal) -> Iterator[Path]:
    """Find the copies that a sync program makes of a fit or a report, like "report (conflicted copy).html"."""
    for output in _outputs(found.study):
        for copy in output.parent.glob(f"{output.stem} *{output.suffix}"):
            if any(names_a_run(file.read_bytes(), found.run_names) for file in files_in(copy)):
                yield copy


def withdraw(study: Path, observer: str) -> Withdrawal:
    """Delete the observer's runs and the reports, and take their ID out of study.toml and the other runs."""
    found = find(study, observer)
    leaving = [*found.places, *_outputs(study)]
    try:
        with ExitStack() as undo:
            for file in sorted({file for place in leaving for file in files_in(place)}):
                _rename_to_leave(file, undo)
            _redact_settings(found, undo)
            for run in (study / RUNS_FOLDER).glob("*"):
                if run not in found.places:
                    _redact_run(run, observer, undo)
            _enter_in_ledger(found)
            undo.pop_all()
    except OSError as error:
        culprit = error.filename2 or error.filename or "a file"
        raise LabError(
            f"Nothing was deleted, since {culprit} cannot be changed: "
            f"{error.strerror}. Close any program that has it open, check its permissions, and withdraw again."
        ) from error
    renamed = [file for file in files_in(study) if file.name.startswith(_LEAVING)]
    _delete(renamed + leaving)
    return found


def _enter_in_ledger(found: Withdrawal) -> None:
    stamp = read_rig(found.study).stamp
    entries = [Withdrawn(stamp=stamp, run_number=number, started_utc=began) for number, began in found.sessions]
    entries += [Withdrawn(stamp=stamp, run_number=number, started_utc="") for number in found.unreadable]
    LedgerFile(found.study).add(*entries)


def _rename_to_leave(file: Path, undo: ExitStack) -> None:
    renamed = file.with_name(_LEAVING + file.name)
    try:
        file.rename(renamed)
    except OSError as error:
        raise OSError(error.errno, error.strerror, file) from error
    undo.callback(renamed.rename, file)


def _draft_of(file: Path, undo: ExitStack) -> Path:
    draft = file.with_name(_DRAFT + file.name)
    draft.unlink(missing_ok=True)
    undo.callback(draft.unlink, missing_ok=True)
    return draft


def _swap_in(draft: Path, file: Path, undo: ExitStack) -> None:
    """Replace a file in one step, so that a crash leaves the old one or the new."""
    if not file.exists():
        draft.replace(file)
        undo.callback(file.unlink)
        return
    backup = file.with_name(_LEAVING + file.name)
    undo.callback(backup.unlink, missing_ok=True)
    shutil.copyfile(file, backup)
    draft.replace(file)
    undo.callback(backup.replace, file)


def _redact_settings(found: Withdrawal, undo: ExitStack) -> None:
    settings = found.study / STUDY_FILE
    text = settings.read_bytes().decode("utf-8-sig")
    redacted = redacted_study(text, found.observer)
    if redacted != text:
        draft = _draft_of(settings, undo)
        draft.write_bytes(redacted.encode())
        _swap_in(draft, settings, undo)


def _redact_run(run: Path, observer: str, undo: ExitStack) -> None:
    """Rewrite another run's two files without the ID, if it names the observer and can be read whole."""
    try:
        with read_journal(run) as journal:
            if not can_be_rewritten(journal) or all(redacted_row(row, observer) is row for row in journal.rows()):
                return
            journal_draft = _draft_of(run / JOURNAL_FILE, undo)
            hdf5_draft = _draft_of(run / HDF5_FILE, undo)
            with Journal(journal_draft, create=True) as draft:
                draft.insert(redacted_row(row, observer) for row in journal.rows())
                write_hdf5(draft, hdf5_draft)
    except DamagedFileError:
        return
    _swap_in(hdf5_draft, run / HDF5_FILE, undo)  # first, so that every event is in one file at each moment
    for file in files_of(run / JOURNAL_FILE):
        if file.name != JOURNAL_FILE:
            _rename_to_leave(file, undo)
    _swap_in(journal_draft, run / JOURNAL_FILE, undo)


def _delete(places: list[Path]) -> None:
    """Delete files and folders for good. Of a link to a folder, only the link goes."""
    for place in places:
        try:
            if place.is_dir() and not place.is_symlink():
                shutil.rmtree(place)
            else:
                place.unlink(missing_ok=True)
        except OSError as error:
            raise LabError(
                f"The observer is withdrawn, and no rating of theirs counts. But {place} could not be deleted: "
                f"{error.strerror}. Delete it yourself."
            ) from error
