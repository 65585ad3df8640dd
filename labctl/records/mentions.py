"""Looking through a study's folder for the files that hold a run, or that name an observer."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import LabError
from .events import RunStarted
from .fullest import journal_in
from .journal import Journal
from .redaction import redacted_row, redacted_text
from .runfolder import RUNS_FOLDER
from .seal import MARK

_TEXTS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".toml", ".html", ".htm", ".md", ".ipynb", ".xml", ".r", ".py")
_MOST_SEARCHED_BYTES = 200_000_000


def files_in(place: Path) -> list[Path]:
    """List a folder's files at any depth. Of links, only runs/ and the runs in it are followed."""
    if not place.is_dir():
        return [place]
    folders = [place, place / RUNS_FOLDER, *(place / RUNS_FOLDER).glob("*")]
    return sorted({file for folder in folders for file in folder.rglob("*") if file.is_file()})


def _events_in(file: Path, most_events: int | None = None) -> Journal:
    """Open the events of a journal or an HDF5 file, which is known by its first bytes."""
    with file.open("rb") as stream:
        signature = stream.read(len(MARK))
    if signature.startswith(b"SQLite"):
        return Journal.read(file)
    if signature.startswith((MARK, b"\x89HDF")):
        return journal_in(file, most_events)
    raise LabError(f"{file} holds no run.")


def start_in(file: Path) -> RunStarted | None:
    """Read whose run a journal or an HDF5 file holds, whatever the file is called. None for any other file."""
    with suppress(LabError, OSError), _events_in(file, most_events=1) as journal:
        return journal.first(RunStarted)
    return None


def names_a_run(content: bytes, run_names: list[str]) -> bool:
    return any(re.search(re.escape(name.encode()) + rb"(?![\w-])", content) for name in run_names)


def files_naming(study: Path, observer: str, run_names: list[str]) -> list[Path]:
    """List the files in a study that name an observer or one of their runs, such as exports and backups."""
    files = (file for file in files_in(study) if file.stat().st_size < _MOST_SEARCHED_BYTES)
    return [file for file in files if _names_observer(file, observer, run_names)]


def _names_observer(file: Path, observer: str, run_names: list[str]) -> bool:
    """Say whether a file names the observer or one of their runs, in its events or else in its bytes."""
    with suppress(LabError, OSError), _events_in(file) as journal:
        return any(redacted_row(row, observer) is not row for row in journal.rows())
    with suppress(OSError, zipfile.BadZipFile, RuntimeError):  # the last is for a password
        for name, content in _contents(file):
            if names_a_run(content, run_names):
                return True
            # Other bytes would spell a short ID by chance.
            text = content.decode(errors="replace") if name.casefold().endswith(_TEXTS) else ""
            if redacted_text(text, observer) != text:
                return True
    return False


def _contents(file: Path) -> Iterator[tuple[str, bytes]]:
    """Yield a file's name and bytes or, for a workbook or other archive, each member's."""
    if not zipfile.is_zipfile(file):
        yield file.name, file.read_bytes()
        return
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.file_size < _MOST_SEARCHED_BYTES:
                yield member.filename, archive.read(member)
