"""Taking an observer out of a study, whole or not at all. The ledger names no one, and keeps the dose and the place.

Every file that is to go is first moved into a folder of ours. If one cannot be moved, as when a viewer on Windows has
it open, all are put back. The ledger's entry then makes the withdrawal final, and only after that is anything deleted.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..address import PRIVATE_FOLDER
from ..errors import DamagedFileError, InputError, LabError
from ..study.folder import STUDY_FILE, read_rig
from . import hdf5
from .events import RunStarted
from .fullest import can_be_rewritten, journal_in, read_journal
from .journal import Journal, files_of
from .ledger_file import LedgerFile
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

_OUTPUTS = (FIT_FILE, MODEL_FILE, SEMANTIC_MODEL_FILE, REPORT_FILE, REPORT_PARTS_FOLDER)
_SCRATCH_PREFIX = "withdrawing-"
_SEARCHED = (".csv", ".tsv", ".txt", ".json", ".html", ".htm", ".md", ".ipynb", ".sqlite", ".h5")
_MOST_SEARCHED_BYTES = 200_000_000


@dataclass
class Withdrawal:
    """What is the observer's. Finding it changes nothing."""

    study: Path
    observer: str
    sessions: dict[tuple[int, str], RunStarted] = field(default_factory=dict)
    unreadable: set[int] = field(default_factory=set)
    """The numbers of their runs that are known only by a folder's name."""
    places: set[Path] = field(default_factory=set)
    """Their runs' folders with every copy, and copies of their files that lie elsewhere in the study."""

    @property
    def names(self) -> list[str]:
        """The places as a person would name them. What an earlier attempt left behind is not among them."""
        places = [place.relative_to(self.study) for place in sorted(self.places)]
        named = [place for place in places if place.parts[0] != PRIVATE_FOLDER]
        return [place.name if place.parent == Path(RUNS_FOLDER) else place.as_posix() for place in named]


def find(study: Path, observer: str) -> Withdrawal:
    """Look through the whole study, by what each file holds. A folder too damaged to read is known by its name."""
    found = Withdrawal(study, observer)
    starts = {file: start for file in _files_in(study) if (start := _start_in(file))}
    theirs = {file: start for file, start in starts.items() if observer and same_observer(start.observer, observer)}
    for file, start in theirs.items():
        if not _is_in_another_study(file, study):
            found.sessions[number_of(start.run), start.started_utc] = start
    others = [file for file in starts if file not in theirs]
    for file, start in theirs.items():
        if (number_of(start.run), start.started_utc) in found.sessions:
            found.places |= {file.parent} if _is_their_folder(file, others, study) else {*files_of(file)}
    for folder in (study / RUNS_FOLDER).glob("*"):
        named = re.search(r"-session-(\w[\w-]*)", folder.name)
        is_theirs = named and same_observer(named[1], observer) and not any(folder in each.parents for each in others)
        if is_theirs and folder not in found.places:
            found.places.add(folder)
            found.unreadable.add(number_of(folder.name))
    if not found.places:
        raise InputError(f"This study has no observer {observer!r}. Its sessions are the folders under runs/.")
    return found


def _files_in(place: Path) -> list[Path]:
    return sorted(file for file in place.rglob("*") if file.is_file()) if place.is_dir() else [place]


def _start_in(file: Path) -> RunStarted | None:
    """Read whose run a journal or an HDF5 file holds, whatever the file is called."""
    with suppress(DamagedFileError, OSError):
        with file.open("rb") as stream:
            signature = stream.read(6)
        if signature in (b"SQLite", b"\x89HDF\r\n"):
            with Journal.read(file) if signature == b"SQLite" else journal_in(file) as journal:
                return journal.first(RunStarted)
    return None


def _is_in_another_study(file: Path, study: Path) -> bool:
    """Say whether it lies in a study within this one, where the same ID may be another person's."""
    between = [folder for folder in file.parents if study in folder.parents]
    return any((folder / STUDY_FILE).exists() for folder in between)


def _is_their_folder(file: Path, others: list[Path], study: Path) -> bool:
    """Say whether a file of theirs lies in a run's folder, and no one else's run does."""
    folder = file.parent
    if folder in (study, study / RUNS_FOLDER) or any(folder in other.parents for other in others):
        return False
    return folder.parent.name == RUNS_FOLDER or (folder / JOURNAL_FILE).exists()


def withdraw(study: Path, observer: str) -> Withdrawal:
    """Delete the observer's runs and the reports, and take their ID out of study.toml and the other runs."""
    found = find(study, observer)
    try:
        (study / PRIVATE_FOLDER).mkdir(exist_ok=True)
        with ExitStack() as undo:
            scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=study / PRIVATE_FOLDER))
            undo.callback(_remove_if_empty, scratch)
            _take_out(found, scratch, undo)
            stamp = read_rig(study).stamp
            runs = [*found.sessions, *((number, "") for number in found.unreadable)]
            LedgerFile(study).add(*(Withdrawn(stamp=stamp, run_number=n, started_utc=began) for n, began in runs))
            undo.pop_all()
    except OSError as error:
        raise LabError(
            f"Nothing was deleted, since {error.filename or 'a file'} cannot be changed: {error.strerror}. "
            "Close any program that has it open, check its permissions, and withdraw again."
        ) from error
    _delete([*found.places, *_outputs(study), *(study / PRIVATE_FOLDER).glob(f"{_SCRATCH_PREFIX}*")])
    return found


def _outputs(study: Path) -> list[Path]:
    """List the fits and reports, with any copies that a sync program has made beside them."""
    patterns = [f"{prefix}{Path(name).stem}*{Path(name).suffix}" for prefix in ("", "simulated-") for name in _OUTPUTS]
    return sorted({path for pattern in patterns for path in (study / REPORTS_FOLDER).glob(pattern)})


def _take_out(found: Withdrawal, scratch: Path, undo: ExitStack) -> None:
    """Move all that holds the observer into `scratch`, and put redacted files in the place of those that name them."""
    with tempfile.TemporaryDirectory(dir=scratch) as drafts_folder:
        drafts = dict(_redacted_files(found, Path(drafts_folder)))
        leaving = {file for place in [*found.places, *_outputs(found.study)] for file in _files_in(place)}
        for path in drafts:
            leaving |= {*files_of(path)}
        for number, file in enumerate(sorted(leaving)):
            moved = scratch / f"{number}-{file.name}"
            file.rename(moved)
            undo.callback(moved.rename, file)
        for path, draft in drafts.items():
            draft.rename(path)
            undo.callback(path.unlink)


def _redacted_files(found: Withdrawal, folder: Path) -> Iterator[tuple[Path, Path]]:
    """Write into `folder` a new version of each file that names the observer. Yield its place, and the new file."""
    settings = found.study / STUDY_FILE
    text = settings.read_bytes().decode("utf-8-sig")
    if (redacted := redacted_study(text, found.observer)) != text:
        (folder / STUDY_FILE).write_bytes(redacted.encode())
        yield settings, folder / STUDY_FILE
    for number, run in enumerate((found.study / RUNS_FOLDER).glob("*")):
        journal_draft, hdf5_draft = folder / f"{number}.sqlite", folder / f"{number}.h5"
        if run not in found.places and _write_redacted(run, found.observer, journal_draft, hdf5_draft):
            yield run / JOURNAL_FILE, journal_draft
            yield run / HDF5_FILE, hdf5_draft


def _write_redacted(run: Path, observer: str, journal_draft: Path, hdf5_draft: Path) -> bool:
    """Write a run's two files without the ID. False if it does not name them, or cannot be read whole."""
    try:
        with read_journal(run) as journal:
            if not can_be_rewritten(journal) or all(redacted_row(row, observer) is row for row in journal.rows()):
                return False
            with Journal(journal_draft, create=True) as draft:
                draft.insert(redacted_row(row, observer) for row in journal.rows())
                hdf5.write(draft, hdf5_draft)
    except DamagedFileError:
        return False
    return True


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _delete(places: list[Path]) -> None:
    for place in places:
        if not place.is_dir():
            continue
        try:
            shutil.rmtree(place)
        except OSError as error:
            raise LabError(
                f"The observer is withdrawn, and no rating of theirs counts. But {place} could not be deleted: "
                f"{error.strerror}. Delete it yourself."
            ) from error


def still_naming(found: Withdrawal) -> list[Path]:
    """List the user's own files in the study that still name one of the observer's runs, such as exports."""
    names = [start.run.encode() for start in found.sessions.values()]
    pattern = re.compile(b"(?:" + b"|".join(map(re.escape, names)) + rb")(?![\w-])")
    files = (file for file in _files_in(found.study) if file.suffix.casefold() in _SEARCHED and names)
    return [file for file in files if file.stat().st_size < _MOST_SEARCHED_BYTES and pattern.search(file.read_bytes())]
