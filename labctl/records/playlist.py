"""Where a session stands: its steps in the order of play, which comes next, and which ratings count.

It is rebuilt from events by `Playlist.apply_event`, for the player, the HDF5 file and the terminal UI alike.

A rating *stands* unless the operator has voided it or it is in doubt. A step has an *index* in `steps`, which never
changes, and a *position* in the order of play, which moves when a repeat is put in before it.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from ..study.steps import SCORED, Step
from .events import (
    NO_CHANGE_SEEN,
    WRONG_BEYOND_TOLERANCES,
    AdjustedLight,
    Answer,
    CheckPassed,
    DriftChecked,
    Dropped,
    Event,
    InstrumentLost,
    Missed,
    Phase,
    Planned,
    Ready,
    Requeued,
    Scheduled,
    SettingMeasured,
    Unvoided,
    Voided,
)
from .journal import Journal

_FAULTS = (DriftChecked, InstrumentLost)
PLAYLIST_EVENTS: tuple[type[Event], ...] = (
    Planned,
    Requeued,
    Ready,
    Answer,
    SettingMeasured,
    CheckPassed,
    Voided,
    Unvoided,
    Dropped,
    *_FAULTS,
)
"""The kinds of event that change a playlist."""
FOUND_WRONG = "a measured check found the light wrong"
NEVER_CHECKED = "its lamp gives no reply, and no measured check followed"


@dataclass
class Playlist:
    """A session's steps and ratings."""

    steps: list[Step]
    """The schedule, then the steps that were chosen or requeued later. An index into it never changes."""
    order: list[int]
    """The steps' indexes, in the order of play."""
    position: int = 0
    """That of the current step."""
    ratings: dict[int, float] = field(default_factory=dict)
    """By trial, whether they stand or not."""
    chosen: dict[int, str] = field(default_factory=dict)
    """By trial, what won its choice. It is empty for a rating."""
    settings: dict[int, AdjustedLight] = field(default_factory=dict)
    """By trial, the light that its adjustment ended on, as predicted."""
    measured: set[int] = field(default_factory=set)
    """The trials whose settings the meter has read."""
    voided: set[int] = field(default_factory=set)
    """By the operator."""
    doubts: dict[int, str] = field(default_factory=dict)
    """By trial, why labctl has left its rating out."""
    vouched: set[int] = field(default_factory=set)
    """Trials whose light a later measured check, or the operator, has vouched for."""
    dropped: set[int] = field(default_factory=set)
    """Trials that were passed over as needless."""
    has_silent_lamp: bool = False
    is_held: bool = False
    """Whether play waits before the step at `position`, which is then still to be shown from its start."""
    _last_planned: Sequence[Step] = ()
    """The trial that an adaptive procedure chose last."""
    _is_plan_outdated: bool = False
    """Whether the answers that it was chosen from have been amended since."""
    _scheduled_count: int = 0
    """How many of the steps were known at the start."""
    _starts_s: list[float] = field(default_factory=list)
    """A cache of each position's planned start, and then the end."""

    @classmethod
    def of(cls, scheduled: Scheduled) -> Self:
        """Make the playlist of a session that has not begun."""
        count = len(scheduled.steps)
        return cls(steps=list(scheduled.steps), order=list(range(count)), _scheduled_count=count)

    @classmethod
    def from_journal(cls, scheduled: Scheduled, journal: Journal) -> Self:
        """Rebuild it. The last step that began is played again, unless its window was answered or ran out."""
        playlist = cls.replay_ratings(scheduled, journal)
        begun_indexes = [phase.step for phase in journal.all(Phase) if phase.step >= 0]
        if begun_indexes:
            missed_trials = {missed.trial for missed in journal.all(Missed)}
            playlist._go_to_first_open(begun_indexes, missed_trials)
        return playlist

    @classmethod
    def replay_ratings(cls, scheduled: Scheduled, journal: Journal) -> Self:
        """Rebuild its steps and which ratings count, but not where play is."""
        playlist = cls.of(scheduled)
        for event in journal.in_order(*PLAYLIST_EVENTS):
            playlist.apply_event(event)
        return playlist

    def _go_to_first_open(self, begun_indexes: list[int], missed_trials: set[int]) -> None:
        """Go to the first step that has still to be played."""
        closed = self.ratings.keys() | missed_trials | self.dropped
        self.position = self.order.index(begun_indexes[-1])
        while not self.is_over and self.step.trial in closed:  # several, if a showing was skipped
            self.position += 1
        begun = set(begun_indexes)
        for position, index in enumerate(self.order[: self.position]):
            step = self.steps[index]
            if index not in begun and step.trial not in closed and step.kind != "adaptive":  # a repeat from a pause
                self.position = position
                break

    def apply_event(self, event: Event) -> None:
        """Bring it up to date with one event."""
        match event:
            case Planned():
                self._insert(event.position, event.steps)
                self._last_planned = event.steps
                self._is_plan_outdated = False
            case Requeued():
                self._insert(event.position, [event.step])
            case Ready():
                self.has_silent_lamp = event.has_silent_lamp
            case Answer():
                self.ratings[event.trial] = event.rating
                self.chosen[event.trial] = event.chosen
                if event.setting:
                    self.settings[event.trial] = event.setting
            case SettingMeasured():
                self.measured.add(event.trial)
            case Dropped():
                self.dropped.add(event.trial)
            case _:
                self._apply_verdict(event)

    def _apply_verdict(self, event: Event) -> None:
        """Apply an event that bears on which ratings count."""
        if isinstance(event, Voided | Unvoided):
            self._is_plan_outdated = True
        match event:
            case CheckPassed():
                self.vouched.update(self.ratings)
            # A session follows each of these two faults with its doubts, as Voided events. One that labctl 0.1.0
            # stored has only the fault, and only its text says what kind of loss it was.
            case DriftChecked() if event.miss > WRONG_BEYOND_TOLERANCES:
                self.doubt(self.unchecked, FOUND_WRONG)
            case InstrumentLost() if NO_CHANGE_SEEN in event.text:
                self.doubt(self.unchecked, "the meter did not see a lamp follow its drives")
            case Voided(in_doubt=True):
                self.doubts[event.trial] = event.reason
            case Voided():
                self.voided.add(event.trial)
            case Unvoided(in_doubt=True):
                self.doubts.pop(event.trial, None)
                self.vouched.add(event.trial)
            case Unvoided():
                self.voided.discard(event.trial)

    def _insert(self, position: int, steps: Sequence[Step]) -> None:
        self.order[position:position] = range(len(self.steps), len(self.steps) + len(steps))
        self.steps += steps

    # Which ratings count.

    def stands(self, trial: int) -> bool:
        return trial in self.ratings and trial not in self.voided and trial not in self.doubts

    @property
    def unchecked(self) -> list[int]:
        """The trials that were rated since the lamps were last measured to be right, and are not yet in doubt."""
        return [trial for trial in self.ratings if trial not in self.vouched and trial not in self.doubts]

    def doubt_unchecked_silent(self) -> list[Voided]:
        """Put in doubt what only a check that never came could have vouched for."""
        if not self.has_silent_lamp:
            return []
        return self.doubt(self.unchecked, NEVER_CHECKED)

    def doubt(self, trials: list[int], reason: str) -> list[Voided]:
        """Put these trials' ratings in doubt, and return the events to store."""
        rated = [trial for trial in trials if trial in self.ratings and trial not in self.doubts]
        events = [Voided(trial=trial, reason=reason, in_doubt=True) for trial in rated]
        for event in events:
            self.apply_event(event)
        return events

    def originals(self) -> dict[int, Step]:
        """Give, by trial, the step that first asked the same. It is the trial's own unless that is a repeat."""
        found: dict[int, Step] = {}
        for step in self.steps:  # a repeat is added after what it repeats
            found[step.trial] = found[step.again_of] if step.again_of else step
        return found

    def _other_attempts(self, step: Step) -> list[Step]:
        """List the other trials that ask the same: its original, and every repeat."""
        originals = self.originals()
        original = originals[step.trial].trial
        others = (each for each in self.steps if each.trial not in (0, step.trial))
        return [each for each in others if originals[each.trial].trial == original]

    def stand_in_for(self, step: Step) -> Step | None:
        """Find another attempt at the same trial whose rating stands."""
        return next((each for each in self._other_attempts(step) if self.stands(each.trial)), None)

    def is_being_repeated(self, step: Step) -> bool:
        """Say whether another attempt at the same trial is in view now."""
        if self.is_over or self.is_held:
            return False
        return self.step in self._other_attempts(step)

    def is_needless(self, step: Step) -> bool:
        """Say whether a trial was chosen from answers that have changed, or repeats a rating that stands again."""
        if self._is_plan_outdated and step.kind in SCORED and step in self._last_planned:
            return not any(each.trial in self.ratings for each in self._last_planned)
        if not step.again_of or step.trial in self.ratings:
            return False
        return self.stand_in_for(step) is not None

    @property
    def awaiting_repeat(self) -> list[Step]:
        """The trials in doubt that are still to be queued again, in the order in which they were played."""
        if not self.doubts:
            return []
        due = self.doubts.keys() - self.voided - self._requeued_trials()
        steps = [step for step in self._in_order() if step.trial in due and step.kind != "practice"]
        return [step for step in steps if not self.stand_in_for(step)]

    @property
    def has_scored_rating(self) -> bool:
        return any(step.kind in SCORED and self.stands(step.trial) for step in self.steps)

    @property
    def has_scored_answer(self) -> bool:
        """Whether it has a scored rating that stands, or that would if it were not in doubt."""
        answered = self.ratings.keys() - self.voided
        return any(step.kind in SCORED and step.trial in answered for step in self.steps)

    def counts(self) -> dict[str, int]:
        """Count the scored trials that were scheduled: those with a rating that stands, and those with none."""
        rated = sum(step.kind in SCORED and self.stands(step.trial) for step in self.steps)
        originals = [step for step in self.steps if not step.again_of and step.trial not in self.dropped]
        scheduled = sum(step.kind in SCORED for step in originals)
        return {"trials": rated, "missed": scheduled - rated}

    # Where play is.

    @property
    def is_over(self) -> bool:
        return self.position >= len(self.order)

    @property
    def index(self) -> int:
        return self.order[self.position]

    @property
    def step(self) -> Step:
        return self.steps[self.index]

    @property
    def exhibit_in_view(self) -> str:
        """The exhibit of the current step or, while play is held, of the one before."""
        if self.is_held:
            return self._at(max(self.position - 1, 0)).exhibit
        return "" if self.is_over else self.step.exhibit

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold play before the current step, as in a pause."""
        self.is_held = True
        try:
            yield
        finally:
            self.is_held = False

    def _at(self, position: int) -> Step:
        return self.steps[self.order[position]]

    def _in_order(self) -> list[Step]:
        return [self.steps[index] for index in self.order]

    def after_this(self) -> Iterator[Step]:
        """Yield the steps that follow the current one."""
        for position in range(self.position + 1, len(self.order)):
            yield self._at(position)

    def next_trial(self) -> Step | None:
        """Find the first step from the current one on that asks a question."""
        upcoming = (self._at(position) for position in range(self.position, len(self.order)))
        return next((step for step in upcoming if step.trial), None)

    def rest_of_showing(self) -> list[Step]:
        """List the current step, and those after it that ask about the same showing."""
        upcoming = self._in_order()[self.position :]
        return list(itertools.takewhile(lambda step: step.showing == self.step.showing, upcoming))

    def place_in_showing(self, position: int) -> tuple[int, int]:
        """Give the number of this position's question among those of its showing, and their count."""
        showing = self._at(position).showing
        first = position
        while showing and first and self._at(first - 1).showing == showing:
            first -= 1
        asked = (self._at(each).scale for each in range(first, self._end_of_showing(position) + 1))
        questions = list(dict.fromkeys(asked))  # one that is repeated keeps its number
        return questions.index(self._at(position).scale) + 1, len(questions)

    @property
    def is_adaptive(self) -> bool:
        return self._scheduled_count > 0 and self.steps[self._scheduled_count - 1].kind == "adaptive"

    def questions_to_choose(self, position: int) -> int:
        """Estimate how many questions an adaptive procedure has yet to put in, from this position on."""
        if not self.is_adaptive:
            return 0
        known_s = [step.duration_s for step in self.steps if step.trial and not step.again_of]
        if not known_s:
            return 0
        to_come = list(zip(self._in_order(), self._durations_s(), strict=True))[position:]
        left_s = sum(duration_s for step, duration_s in to_come if step.kind == "adaptive")
        return round(left_s * len(known_s) / sum(known_s))

    def begun(self, trial: int) -> Step | None:
        """Find a trial's step, if play has reached it."""
        if not trial:
            return None
        reached = self._in_order()[: self.position + 1]
        return next((step for step in reached if step.trial == trial), None)

    def remaining_s(self) -> float:
        """Add up the planned time from the start of the current step to the end."""
        if len(self._starts_s) != len(self.order) + 1:  # the order only ever grows
            self._starts_s = [0, *itertools.accumulate(self._durations_s())]
        return self._starts_s[-1] - self._starts_s[self.position]

    def _durations_s(self) -> Iterator[float]:
        """Yield each position's planned time. An adaptive step has what the trials chosen for it have left over."""
        chosen_s = 0.0
        for index in self.order:
            step = self.steps[index]
            if step.kind == "adaptive":
                yield max(step.duration_s - chosen_s, 0)
                chosen_s = 0
                continue
            if index >= self._scheduled_count and step.trial and not step.again_of:
                chosen_s += step.duration_s
            yield step.duration_s

    # Showing trials again.

    def _requeued_trials(self) -> set[int]:
        return {step.again_of for step in self.steps if step.trial not in self.dropped}

    def is_requeued(self, step: Step) -> bool:
        """Say whether a trial has a repeat that was not dropped."""
        return step.trial in self._requeued_trials()

    def repeat(self, steps: list[Step]) -> list[Requeued]:
        """Queue these trials of one showing next. Another showing that is in view is seen through first."""
        after = self.position - 1 if self.is_held else self.position
        showing = steps[0].showing
        if showing and (self.is_over or self.step.showing != showing):
            showing = self._new_showing()
            after = self._end_of_showing(after)
        return [self._requeue_trial(step, position, showing) for position, step in enumerate(steps, after + 1)]

    def _end_of_showing(self, position: int) -> int:
        """Find the last position of the showing that this one is in. With no showing, it is the same."""
        while 0 <= position < len(self.order) - 1:
            showing = self._at(position).showing
            if not showing or self._at(position + 1).showing != showing:
                break
            position += 1
        return position

    def queue_awaiting_repeats(self) -> list[Requeued]:
        """Queue the trials in doubt before the next step, with the breaks and changes of exhibit that lay between."""
        owed = {step.trial for step in self.awaiting_repeat}
        in_order = self._in_order()
        positions = [position for position, step in enumerate(in_order) if step.trial in owed]
        # Each showing comes again under a new number, unless it is the one that play is in the middle of.
        unfinished = 0 if self.is_over else self.step.showing
        new_showings = {0: 0, unfinished: unfinished}
        events: list[Requeued] = []
        for step in in_order[positions[0] : positions[-1] + 1]:
            position = self.position + len(events)
            if step.trial in owed:
                if step.showing not in new_showings:
                    new_showings[step.showing] = self._new_showing()
                events.append(self._requeue_trial(step, position, new_showings[step.showing]))
            elif step.kind in ("break", "exhibit"):
                events.append(self._requeue(step, position))
        return events

    def postpone(self, step: Step) -> Requeued:
        """Queue a trial after the last of its exhibit. Those that were missed in one showing come again in one."""
        last = max(
            position
            for position, each in enumerate(self._in_order())
            if each.exhibit == step.exhibit and each.kind != "adaptive"
        )
        if not step.showing:
            showing = 0
        elif self._is_coming_repeat_like(step, last):
            showing = self._at(last).showing
        else:
            showing = self._new_showing()
        return self._requeue_trial(step, last + 1, showing)

    def _is_coming_repeat_like(self, step: Step, position: int) -> bool:
        """Say whether that position holds a repeat, still to come, of the same stimulus as this step."""
        other = self._at(position)
        if position <= self.position or not other.again_of:
            return False
        return other.kind == step.kind and other.stimulus == step.stimulus

    def _requeue_trial(self, step: Step, position: int, showing: int) -> Requeued:
        """Queue a copy of a trial under a new number."""
        trial = max(each.trial for each in self.steps) + 1
        again = step.model_copy(update={"trial": trial, "again_of": step.trial, "showing": showing})
        return self._requeue(again, position)

    def _requeue(self, step: Step, position: int) -> Requeued:
        requeued = Requeued(step=step, position=position)
        self.apply_event(requeued)
        return requeued

    def _new_showing(self) -> int:
        return max(each.showing for each in self.steps) + 1
