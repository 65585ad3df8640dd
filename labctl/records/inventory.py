"""The runs that a study has, judged by what their files hold, and the runs that it should have and lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import DamagedFileError, InputError
from ..files import state_of
from .events import Answer, RunStarted, Scheduled, SweepPlanned
from .fullest import open_fullest, read_journal
from .ledger_file import LEDGER_FILE, LedgerFile
from .playlist import Playlist
from .revisions import PlaceTaken, RunNumbered, Withdrawn
from .runfolder import BEHIND_MARK, HDF5_FILE, JOURNAL_FILE, RUNS_FOLDER, number_of, same_observer

DAMAGED = "damaged, and should be restored from a backup"
_MOST_NAMED = 5
_RUN_FILES = (JOURNAL_FILE, f"{JOURNAL_FILE}-wal", HDF5_FILE)


@dataclass(frozen=True)
class StoredRun:
    """A summary of what one folder under runs/ holds."""

    folder: Path
    start: RunStarted
    last_event: int
    answers: int
    is_unfinished: bool
    """Whether it is a session or sweep that has a plan, and did not reach its end."""
    journal_problem: str
    in_hdf5: int
    """The number of its HDF5 file's last event, or 0 if that file is missing or damaged."""

    @property
    def name(self) -> str:
        """As it was made, whatever its folder is called now."""
        return self.start.run

    @property
    def number(self) -> int:
        return number_of(self.name)

    @property
    def simulated(self) -> bool:
        return self.start.stamp.simulated

    @property
    def identity(self) -> tuple[int, str]:
        """The same for all of its copies. It names no observer."""
        return self.number, self.start.started_utc

    @property
    def is_hdf5_damaged(self) -> bool:
        return not self.in_hdf5 and (self.folder / HDF5_FILE).exists()

    @property
    def needs_mending(self) -> bool:
        return bool(self.journal_problem) or self.in_hdf5 < self.last_event or (self.folder / BEHIND_MARK).exists()

    def session(self) -> tuple[Scheduled, Playlist] | None:
        """Read its schedule and its answers. None if it is no session, or broke off before it had a schedule."""
        with read_journal(self.folder) as journal:
            scheduled = journal.first(Scheduled)
            if scheduled is None:
                return None
            return scheduled, Playlist.replay_ratings(scheduled, journal)

    def has_scored_visit(self) -> bool:
        """Say whether it takes an observer's ID. A pilot does not, nor a session with no scored rating."""
        session = self.session() if self.answers else None
        if session is None:
            return False
        scheduled, playlist = session
        return scheduled.visit != 0 and playlist.has_scored_answer


@dataclass
class Inventory:
    """A study's runs, and the folders that are not used."""

    study: Path
    runs: list[StoredRun] = field(default_factory=list)
    """In order, each from its fullest copy."""
    unused: dict[str, str] = field(default_factory=dict)
    """By folder, why each other one under runs/ is not used."""

    def of_kind(self, simulated: bool) -> list[StoredRun]:
        return [run for run in self.runs if run.simulated == simulated]

    def sessions_of(self, observer: str) -> list[StoredRun]:
        return [run for run in self.runs if observer and same_observer(run.start.observer, observer)]

    def named(self, name: str) -> StoredRun | None:
        """Find a run by its own name or its folder's."""
        return next((run for run in self.runs if name in (run.name, run.folder.name)), None)

    def named_session(self, name: str, simulated: bool) -> StoredRun:
        """Find a run by its name, or by its observer's if they have no other. A real rig sees no simulated observer."""
        if run := self.named(name):
            return run
        sessions = [run for run in self.sessions_of(name) if simulated or not run.simulated]
        if not sessions:
            raise InputError(f"This study has no observer or run {name!r}. Its sessions are the folders under runs/.")
        if len(sessions) > 1:
            raise InputError(f"{name} has several sessions. Name one of: {', '.join(run.name for run in sessions)}.")
        return sessions[0]

    def resumable(self, *kinds: bool) -> list[StoredRun]:
        """List the sweeps and sessions that can be resumed, in order. `kinds` are the values of `simulated` to take."""
        found = []
        for run in self.runs:
            if not (run.is_unfinished and run.simulated in kinds):
                continue
            theirs = [each for each in self.sessions_of(run.start.observer) if each.simulated == run.simulated]
            if not run.start.observer or session_to_resume(theirs) is run:
                found.append(run)
        return found

    def left_out(self, simulated: bool) -> dict[str, str]:
        """Name each session that is missing and each folder that is not used, with the reason."""
        ledger = LedgerFile(self.study)
        accounted = {run.number for run in self.runs}
        accounted |= {entry.run_number for entry in ledger.all(Withdrawn)}
        accounted |= {number_of(name) for name in self.unused}
        taken = {place.run_number for place in ledger.all(PlaceTaken) if place.stamp.simulated == simulated}
        missing = "missing from runs/, though the ledger says that it had ratings"
        return {f"run {number:04}": missing for number in sorted(taken - accounted)} | self.unused

    def notes(self, simulated: bool) -> Iterator[str]:
        """Say what is wrong with the files of the runs that are used, and with the ledger."""
        ledger = LedgerFile(self.study)
        if ledger.problem:
            yield ledger.problem
        if unknown := [run.name for run in self.unknown_to_ledger(simulated)]:
            yield (
                f"{LEDGER_FILE} has no record of {first_few(unknown)}, so the exhibits' dose is too low, and a "
                "missing session could go unnoticed. Restore the ledger from a backup."
            )
        for run in self.of_kind(simulated):
            if run.is_hdf5_damaged:
                yield f"runs/{run.folder.name}/{HDF5_FILE} is damaged, so its journal is used. `labctl check` mends it."
            if not run.journal_problem:
                continue
            note = f"The journal of runs/{run.folder.name} is {run.journal_problem}, so its fuller record is used."
            if run.is_unfinished:
                note += " That run is unfinished, and its last ratings or readings may be lost."
            yield note

    def unknown_to_ledger(self, simulated: bool) -> list[StoredRun]:
        """List the runs whose numbers the ledger never gave out, as when it was lost and begun again."""
        numbered = {entry.run_number for entry in LedgerFile(self.study).all(RunNumbered)}
        return [run for run in self.of_kind(simulated) if run.number not in numbered]


def first_few(names: list[str]) -> str:
    """Join the first few names with commas, and count the rest."""
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED:,} more"
    return ", ".join(names)


def session_to_resume(sessions: list[StoredRun]) -> StoredRun | None:
    """Choose among one observer's: the latest visit if that is unfinished, or else the latest pilot if that is."""
    latest_visit = None
    latest_pilot = None
    for run in sessions:
        session = run.session()
        if session is None:
            continue
        scheduled, _ = session
        if scheduled.visit:
            latest_visit = run
        else:
            latest_pilot = run
    for latest in (latest_visit, latest_pilot):
        if latest and latest.is_unfinished:
            return latest
    return None


_last_read: dict[Path, tuple[object, StoredRun | None]] = {}
"""By folder, the state of its files and what they held, since a daemon takes the inventory for every job."""


def stored_run(folder: Path) -> StoredRun | None:
    """Give what a run's folder holds. None if the run crashed before its first event."""
    try:
        state = state_of(*(folder / name for name in _RUN_FILES if (folder / name).exists()))
    except FileNotFoundError:  # a running job has just replaced one
        return _read_run(folder)
    state_then, run = _last_read.get(folder, (None, None))
    if state != state_then:
        run = _read_run(folder)
        _last_read[folder] = state, run
    return run


def _read_run(folder: Path) -> StoredRun | None:
    """Summarise a run from its fullest record, without the cache."""
    with open_fullest(folder) as (journal, problem, in_hdf5):
        start = journal.first(RunStarted)
        if start is None:
            return None
        ended = journal.ending()
        is_done = ended is not None and ended.outcome == "done"
        has_plan = bool(journal.count(Scheduled) or journal.count(SweepPlanned))
        return StoredRun(
            folder=folder,
            start=start,
            last_event=journal.last_number(),
            answers=journal.count(Answer),
            is_unfinished=has_plan and not is_done,
            journal_problem=problem,
            in_hdf5=in_hdf5,
        )


def _run_folders(study: Path) -> list[Path]:
    """List the folders under runs/ that hold a run's files."""
    folders = (study / RUNS_FOLDER).glob("*")
    return sorted(each for each in folders if (each / JOURNAL_FILE).exists() or (each / HDF5_FILE).exists())


def take_inventory(study: Path) -> Inventory:
    """Read every folder under runs/. One that is damaged stops nothing."""
    inventory = Inventory(study)
    withdrawn = {(entry.run_number, entry.started_utc) for entry in LedgerFile(study).all(Withdrawn)}
    copies: dict[tuple[object, ...], list[StoredRun]] = {}
    for folder in _run_folders(study):
        try:
            run = stored_run(folder)
        except DamagedFileError:
            inventory.unused[folder.name] = DAMAGED
            continue
        if run is None:
            continue
        if run.identity in withdrawn or (run.number, "") in withdrawn:
            inventory.unused[f"a copy of run {run.number:04}"] = "withdrawn. Run `labctl withdraw` again to delete it"
        else:
            copies.setdefault((run.name, run.identity), []).append(run)
    for alike in copies.values():
        best = max(alike, key=lambda run: (run.answers, run.last_event, run.folder.name == run.name))
        inventory.runs.append(best)
        for other in alike:
            if other is not best:
                inventory.unused[other.folder.name] = _how_it_differs(other, best)
    inventory.runs.sort(key=lambda run: run.identity)
    return inventory


def _how_it_differs(copy: StoredRun, best: StoredRun) -> str:
    """Say why a copy of a run is not used, and whether it holds anything that the best one lacks."""
    with read_journal(copy.folder) as lesser, read_journal(best.folder) as fuller:
        last_of_copy = list(lesser.rows(after=copy.last_event - 1, limit=1))
        same_row_of_best = list(fuller.rows(after=copy.last_event - 1, limit=1))
    if last_of_copy == same_row_of_best:
        return f"a copy of runs/{best.folder.name}, with nothing more"
    return f"a copy of runs/{best.folder.name} with other voids, notes or ratings, which are not used"
