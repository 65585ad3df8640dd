"""Changes to a session's answers. The original answer always stays in the journal."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import InputError
from ..study.steps import Step
from .events import Event, Note, Scheduled, Unvoided, Voided
from .fullest import mend_journal
from .journal import Journal, as_rows
from .playlist import Playlist
from .runfolder import JOURNAL_FILE

Amendment = Callable[[Playlist], Sequence[Event]]
"""Changes a playlist, and returns the events to store."""


def _step_of(playlist: Playlist, trial: int) -> Step:
    for step in playlist.steps:
        if trial and step.trial == trial:
            return step
    raise InputError(f"This session has no trial {trial}.")


def _can_be_voided(playlist: Playlist, step: Step) -> bool:
    return step.trial in playlist.ratings and step.trial not in playlist.voided


def void_trial(playlist: Playlist, trial: int, reason: str, *, repeat: bool, whole: bool = False) -> list[Event]:
    """Void a trial's answer, and perhaps show the trial again. Returns the events to store.

    With `whole`, it is every answer that stands from that trial's showing.
    """
    step = _step_of(playlist, trial)
    if whole and step.showing:
        steps = _standing_in_showing(playlist, step)
    else:
        _check_is_over(playlist, step)
        steps = [step]
    if repeat:
        _check_can_come_again(playlist, trial, steps[0])
    events: list[Event] = [Voided(trial=each.trial, reason=reason) for each in steps if _can_be_voided(playlist, each)]
    if not (events or repeat):
        raise InputError(f"Trial {trial} has no answer to void.")
    for void in events:
        playlist.apply_event(void)
    if repeat:
        events += playlist.repeat(steps)
    return events


def _standing_in_showing(playlist: Playlist, step: Step) -> list[Step]:
    """List the trials of this step's showing whose ratings stand. Refuse if it is in view, or has none."""
    is_playing = not (playlist.is_over or playlist.is_held)
    if is_playing and playlist.step.showing == step.showing:
        raise InputError("That stimulus is still in view. Pause the session, and then try again.")
    steps = [each for each in playlist.steps if each.showing == step.showing and playlist.stands(each.trial)]
    if not steps:
        raise InputError(f"Trial {step.trial}'s showing has no answer to void.")
    return steps


def _check_is_over(playlist: Playlist, step: Step) -> None:
    is_current = not playlist.is_over and step is playlist.step
    if not playlist.begun(step.trial) or (is_current and step.trial not in playlist.ratings):
        raise InputError(f"Trial {step.trial} is not over yet. Name one that is.")


def _check_can_come_again(playlist: Playlist, trial: int, step: Step) -> None:
    if playlist.is_over and not playlist.is_held:
        raise InputError(f"The session has no more trials, so trial {trial} cannot come again. Void it.")
    if step.exhibit != playlist.exhibit_in_view:
        raise InputError(f"Trial {trial} showed {step.exhibit!r}, which is no longer in the cabinets. Void it.")
    if playlist.is_requeued(step):
        raise InputError(f"Trial {trial} has been queued again already.")


def unvoid(playlist: Playlist, trial: int, reason: str, *, whole: bool = False) -> list[Event]:
    """Undo the operator's void of a trial or, if there is none, labctl's doubt of it. Returns the events to store."""
    step = _step_of(playlist, trial)
    in_doubt = trial not in playlist.voided
    left_out = playlist.doubts.keys() if in_doubt else playlist.voided
    if trial not in left_out:
        raise InputError(f"Trial {trial} is neither void nor in doubt, so there is nothing to undo.")
    steps = [step]
    if whole and step.showing:
        steps = [each for each in playlist.steps if each.showing == step.showing and each.trial in left_out]
    for each in steps:
        _check_can_count(playlist, each)
    events: list[Event] = [Unvoided(trial=each.trial, reason=reason, in_doubt=in_doubt) for each in steps]
    for event in events:
        playlist.apply_event(event)
    return events


def _check_can_count(playlist: Playlist, step: Step) -> None:
    if playlist.is_being_repeated(step):
        raise InputError(f"Trial {step.trial} is being shown again. Pause the session, and then try again.")
    if stand_in := playlist.stand_in_for(step):
        raise InputError(
            f"Trial {step.trial} was rated again as trial {stand_in.trial}, and only one of them can count. "
            f"Void trial {stand_in.trial} first."
        )


def keep_doubted(playlist: Playlist, reason: str, among: Sequence[Step] | None = None) -> list[Event]:
    """Count each rating in doubt, or each of those trials', that has no stand-in. Returns the events to store."""
    events: list[Event] = []
    for step in reversed(among or playlist.steps):  # so that of two showings in doubt, the later is kept
        if step.trial not in playlist.doubts or step.trial in playlist.voided:
            continue
        if not (playlist.stand_in_for(step) or playlist.is_being_repeated(step)):
            events.append(Unvoided(trial=step.trial, reason=reason, in_doubt=True))
            playlist.apply_event(events[-1])
    if not events:
        raise InputError("This session has no rating in doubt, apart from any that was given again.")
    return events[::-1]


def note_afterwards(run: Path, text: str) -> None:
    """Add the operator's note to a run that is not running."""
    mend_journal(run)
    with Journal(run / JOURNAL_FILE) as journal:
        journal.append(as_rows([(journal.last_time_s(), Note(text=text))]))


def amend_afterwards(run: Path, amendment: Amendment) -> Sequence[Event]:
    """Amend a session that is not running."""
    mend_journal(run)
    with Journal(run / JOURNAL_FILE) as journal:
        scheduled = journal.first(Scheduled)
        if scheduled is None:
            raise InputError(f"runs/{run.name} has no trials.")
        playlist = Playlist.from_journal(scheduled, journal)
        doubts = playlist.doubt_unchecked_silent()
        with playlist.held():
            events = amendment(playlist)
        time_s = journal.last_time_s()
        journal.append(as_rows((time_s, event) for event in [*doubts, *events]))
    return events
