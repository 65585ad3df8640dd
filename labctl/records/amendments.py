"""The operator's changes to a session. The original answer always stays in the journal."""

from pathlib import Path

from ..errors import InputError
from .events import Event, Note, Scheduled, Voided
from .journal import Journal, as_rows
from .playlist import Playlist
from .runfolder import JOURNAL_FILE


def amend(playlist: Playlist, trial: int, reason: str, *, repeat: bool, whole: bool = False) -> list[Event]:
    """Void a trial's answer, and perhaps show the trial again. Returns the events to store.

    With `whole`, so too every other answer that stands from the same showing of samples.
    """
    events, step = _amend_one(playlist, trial, reason, repeat), playlist.begun(trial)
    if whole and step and step.showing:
        standing = playlist.ratings.keys() - playlist.voided
        for other in [each.trial for each in playlist.steps if each.showing == step.showing and each.trial in standing]:
            events += _amend_one(playlist, other, reason, repeat)
    return events


def _amend_one(playlist: Playlist, trial: int, reason: str, repeat: bool) -> list[Event]:
    if not any(trial and each.trial == trial for each in playlist.steps):
        raise InputError(f"This session has no trial {trial}.")
    step, current = playlist.begun(trial), None if playlist.is_over else playlist.step
    if step is None or (step is current and trial not in playlist.ratings):
        raise InputError(f"Trial {trial} is not over yet. Name one that is.")
    if repeat and step.exhibit != playlist.exhibit_in_view:
        raise InputError(f"Trial {trial} showed {step.exhibit!r}, which is no longer in the cabinets. Void it.")
    if repeat and playlist.is_requeued(step):
        raise InputError(f"Trial {trial} has been queued again already.")
    events: list[Event] = []
    if trial in playlist.ratings.keys() - playlist.voided:
        playlist.voided.add(trial)
        events.append(Voided(trial=trial, reason=reason))
    elif not repeat:
        raise InputError(f"Trial {trial} has no answer to void.")
    return [*events, playlist.requeue(step, at_once=True)] if repeat else events


def note_afterwards(run: Path, text: str) -> None:
    with Journal(run / JOURNAL_FILE) as journal:
        journal.append(as_rows([(journal.last_time_s(), Note(text=text))]))


def void_afterwards(run: Path, trial: int, reason: str, whole: bool = False) -> None:
    """In a session that is not running."""
    with Journal(run / JOURNAL_FILE) as journal:
        if (scheduled := journal.first(Scheduled)) is None:
            raise InputError(f"runs/{run.name} has no trials.")
        events, time_s = (
            amend(Playlist.from_journal(scheduled, journal), trial, reason, repeat=False, whole=whole),
            journal.last_time_s(),
        )
        journal.append(as_rows((time_s, event) for event in events))
