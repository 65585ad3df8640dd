"""Changes to a session's answers. The original answer always stays in the journal."""

from pathlib import Path

from ..errors import InputError
from ..study.schedule import Step
from .events import Event, Note, Scheduled, Voided
from .journal import Journal, as_rows
from .playlist import Playlist
from .runfolder import JOURNAL_FILE

_LAMP_LOST = "a lamp was lost before the next change of light"


def amend(playlist: Playlist, trial: int, reason: str, *, repeat: bool, whole: bool = False) -> list[Event]:
    """Void a trial's answer, and perhaps show the trial again. Returns the events to store.

    With `whole`, it is every answer that stands from that trial's showing of samples.
    """
    if (step := next((each for each in playlist.steps if trial and each.trial == trial), None)) is None:
        raise InputError(f"This session has no trial {trial}.")
    standing, current = playlist.ratings.keys() - playlist.voided, None if playlist.is_over else playlist.step
    steps = [step]
    if whole and step.showing:
        if current and current.showing == step.showing and not playlist.is_held:
            raise InputError("Those samples are still in view. Pause the session, and then try again.")
        if not (steps := [each for each in playlist.steps if each.showing == step.showing and each.trial in standing]):
            raise InputError(f"Trial {trial}'s showing has no answer to void.")
    elif not playlist.begun(trial) or (step is current and trial not in playlist.ratings):
        raise InputError(f"Trial {trial} is not over yet. Name one that is.")
    if repeat and playlist.is_over and not playlist.is_held:
        raise InputError(f"The session has no more trials, so trial {trial} cannot come again. Void it.")
    if repeat and step.exhibit != playlist.exhibit_in_view:
        raise InputError(f"Trial {trial} showed {step.exhibit!r}, which is no longer in the cabinets. Void it.")
    if repeat and playlist.is_requeued(steps[0]):
        raise InputError(f"Trial {trial} has been queued again already.")
    voided = [each.trial for each in steps if each.trial in standing]
    if not (voided or repeat):
        raise InputError(f"Trial {trial} has no answer to void.")
    playlist.voided.update(voided)
    return [*(Voided(trial=each, reason=reason) for each in voided), *(playlist.repeat(steps) if repeat else [])]


def doubt(playlist: Playlist, step: Step) -> list[Event]:
    """Void what was rated under this step's light, after a lamp was lost, and show it again where that can be done."""
    standing = playlist.ratings.keys() - playlist.voided
    steps = [each for each in playlist.steps if each.showing == step.showing] if step.showing else [step]
    if not (rated := [each for each in steps if each.trial in standing]):
        return []
    with playlist.held():
        can_repeat = step.exhibit == playlist.exhibit_in_view and not playlist.is_requeued(rated[0])
        return amend(playlist, rated[0].trial, _LAMP_LOST, repeat=can_repeat, whole=True)


def note_afterwards(run: Path, text: str) -> None:
    with Journal(run / JOURNAL_FILE) as journal:
        journal.append(as_rows([(journal.last_time_s(), Note(text=text))]))


def void_afterwards(run: Path, trial: int, reason: str, whole: bool = False) -> None:
    """In a session that is not running."""
    with Journal(run / JOURNAL_FILE) as journal:
        if (scheduled := journal.first(Scheduled)) is None:
            raise InputError(f"runs/{run.name} has no trials.")
        with (playlist := Playlist.from_journal(scheduled, journal)).held():
            events, time_s = amend(playlist, trial, reason, repeat=False, whole=whole), journal.last_time_s()
        journal.append(as_rows((time_s, event) for event in events))
