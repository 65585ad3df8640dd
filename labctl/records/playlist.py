"""Where a session stands: its steps in the order of play, which comes next, and which ratings count.

It is rebuilt from the journal. A rating *stands* unless the operator has voided it or it is in doubt.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from ..study.schedule import SCORED, Step
from .events import (
    NO_CHANGE_SEEN,
    WRONG_BEYOND,
    Answer,
    CheckPassed,
    DriftChecked,
    Dropped,
    Event,
    InstrumentLost,
    Missed,
    Phase,
    Ready,
    Requeued,
    Scheduled,
    Unvoided,
    Voided,
)
from .journal import Journal

_FAULTS = (DriftChecked, InstrumentLost)
"""A session follows each of these with its doubts. One that labctl 0.1.0 stored has only the fault."""
FOUND_WRONG = "a measured check found the light wrong"
NEVER_CHECKED = "its lamp gives no reply, and no measured check followed"


@dataclass
class Playlist:
    steps: list[Step]
    """The schedule, then the requeued steps. An index into it never changes."""
    order: list[int]
    position: int = 0
    ratings: dict[int, float] = field(default_factory=dict)
    """By trial, whether they stand or not."""
    voided: set[int] = field(default_factory=set)
    """By the operator."""
    doubts: dict[int, str] = field(default_factory=dict)
    """By trial, why labctl has left its rating out."""
    vouched: set[int] = field(default_factory=set)
    """Trials whose light a later measured check, or the operator, has vouched for."""
    dropped: set[int] = field(default_factory=set)
    """Repeats that were passed over."""
    has_silent_lamp: bool = False
    is_held: bool = False
    """Whether play waits before the step at `position`, which is then still to be shown from its start."""
    _starts_s: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, scheduled: Scheduled) -> Self:
        return cls([*scheduled.steps], [*range(len(scheduled.steps))])

    @classmethod
    def from_journal(cls, scheduled: Scheduled, journal: Journal) -> Self:
        """Rebuild it. The last step that began is played again, unless its window was answered or ran out."""
        playlist = cls.of_answers(scheduled, journal)
        if begun := [phase.step for phase in journal.all(Phase) if phase.step >= 0]:
            playlist._go_to_first_open(begun, {missed.trial for missed in journal.all(Missed)})
        return playlist

    @classmethod
    def of_answers(cls, scheduled: Scheduled, journal: Journal) -> Self:
        """Rebuild its steps and which ratings count, but not where play is."""
        playlist = cls.of(scheduled)
        for event in journal.in_order(Requeued, Ready, Answer, CheckPassed, Voided, Unvoided, Dropped, *_FAULTS):
            playlist.take(event)
        return playlist

    def _go_to_first_open(self, begun: list[int], missed: set[int]) -> None:
        closed = self.ratings.keys() | missed | self.dropped
        self.position = self.order.index(begun[-1])
        while not self.is_over and self.step.trial in closed:  # several, if a showing was skipped
            self.position += 1
        passed = {index for index in self.order[: self.position] if self.steps[index].trial not in closed}
        unplayed = passed - set(begun)  # a repeat, put in during a pause
        self.position = min(map(self.order.index, unplayed), default=self.position)

    def take(self, event: Event) -> None:
        """Bring it up to date with one event."""
        match event:
            case Requeued():
                self.order.insert(event.position, len(self.steps))
                self.steps.append(event.step)
            case Ready():
                self.has_silent_lamp = event.has_silent_lamp
            case Answer():
                self.ratings[event.trial] = event.rating
            case Dropped():
                self.dropped.add(event.trial)
            case CheckPassed():
                self.vouched.update(self.ratings)
            case DriftChecked() if event.miss > WRONG_BEYOND:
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

    # Which ratings count.

    def stands(self, trial: int) -> bool:
        return trial in self.ratings and trial not in self.voided and trial not in self.doubts

    @property
    def unchecked(self) -> list[int]:
        """The trials that were rated since the lamps were last measured to be right, and are not yet in doubt."""
        return [trial for trial in self.ratings if trial not in self.vouched and trial not in self.doubts]

    def doubt_unchecked_silent(self) -> list[Voided]:
        """Put in doubt what only a check that never came could have vouched for."""
        return self.doubt(self.unchecked, NEVER_CHECKED) if self.has_silent_lamp else []

    def doubt(self, trials: list[int], reason: str) -> list[Voided]:
        """Put these trials' ratings in doubt, and return the events to store."""
        rated = [trial for trial in trials if trial in self.ratings and trial not in self.doubts]
        events = [Voided(trial=trial, reason=reason, in_doubt=True) for trial in rated]
        for event in events:
            self.take(event)
        return events

    def _other_showings(self, step: Step) -> list[Step]:
        """List the other trials that ask the same: its original, and every repeat."""
        by_trial = {each.trial: each for each in self.steps if each.trial}

        def first_of(each: Step) -> int:
            while each.again_of:
                each = by_trial[each.again_of]
            return each.trial

        first = first_of(step)
        return [each for each in by_trial.values() if each.trial != step.trial and first_of(each) == first]

    def stand_in_for(self, step: Step) -> Step | None:
        """Find another showing of the same trial whose rating stands."""
        return next((each for each in self._other_showings(step) if self.stands(each.trial)), None)

    def is_being_repeated(self, step: Step) -> bool:
        """Say whether another showing of the same trial is in view now."""
        return not (self.is_over or self.is_held) and self.step in self._other_showings(step)

    def is_needless(self, step: Step) -> bool:
        """Say whether a trial was queued again for a rating that has since been restored."""
        return bool(step.again_of and step.trial not in self.ratings and self.stand_in_for(step))

    @property
    def owed(self) -> list[Step]:
        """The trials in doubt that are still to be queued again, in the order in which they were played."""
        if not self.doubts:
            return []
        due = (
            self.doubts.keys() - self.voided - {step.again_of for step in self.steps if step.trial not in self.dropped}
        )
        steps = (self.steps[index] for index in self.order)
        return [step for step in steps if step.trial in due and step.kind != "practice" and not self.stand_in_for(step)]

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
        scheduled = sum(step.kind in SCORED and not step.again_of for step in self.steps)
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
        if self.is_held:
            return self._at(max(self.position - 1, 0)).exhibit
        return "" if self.is_over else self.step.exhibit

    @contextmanager
    def held(self) -> Iterator[None]:
        self.is_held = True
        try:
            yield
        finally:
            self.is_held = False

    def _at(self, place: int) -> Step:
        return self.steps[self.order[place]]

    def rest_of_showing(self) -> list[Step]:
        upcoming = (self.steps[index] for index in self.order[self.position :])
        return [*itertools.takewhile(lambda step: step.showing == self.step.showing, upcoming)]

    def begun(self, trial: int) -> Step | None:
        steps = (self.steps[index] for index in self.order[: self.position + 1])
        return next((step for step in steps if trial and step.trial == trial), None)

    def remaining_s(self) -> float:
        """From the start of this step, as planned."""
        if len(self._starts_s) != len(self.order) + 1:  # the order only ever grows
            self._starts_s = [0, *itertools.accumulate(self.steps[index].duration_s for index in self.order)]
        return self._starts_s[-1] - self._starts_s[self.position]

    # Showing trials again.

    def is_requeued(self, step: Step) -> bool:
        return any(each.again_of == step.trial and each.trial not in self.dropped for each in self.steps)

    def repeat(self, steps: list[Step]) -> list[Requeued]:
        """Queue these trials of one showing next. Other samples that are in view are seen through first."""
        after, showing = self.position - self.is_held, steps[0].showing
        if showing and (self.is_over or self.step.showing != showing):
            showing = self._new_showing()
            while 0 <= after < len(self.order) - 1 and self._at(after).showing == self._at(after + 1).showing != 0:
                after += 1
        return [self._again(step, place, showing) for place, step in enumerate(steps, after + 1)]

    def repeat_owed(self) -> list[Requeued]:
        """Queue the trials in doubt before the next step, with the breaks and changes of exhibit that lay between."""
        owed = {step.trial for step in self.owed}
        places = [place for place in range(len(self.order)) if self._at(place).trial in owed]
        stretch = [self._at(place) for place in range(places[0], places[-1] + 1)]
        unfinished = 0 if self.is_over else self.step.showing
        showings = {0: 0, unfinished: unfinished}
        events: list[Requeued] = []
        for step in stretch:
            place = self.position + len(events)
            if step.trial in owed:
                showing = showings.setdefault(step.showing, self._new_showing())
                events.append(self._again(step, place, showing))
            elif step.kind in ("break", "exhibit"):
                events.append(self._requeue(step, place))
        return events

    def postpone(self, step: Step) -> Requeued:
        """Queue a trial after the last of its exhibit. Those that were missed in one showing come again in one."""
        last = max(place for place in range(len(self.order)) if self._at(place).exhibit == step.exhibit)
        is_alike = self._at(last).again_of and self._at(last).condition == step.condition and last > self.position
        is_alike = is_alike and (self._at(last).kind, self._at(last).swapped) == (step.kind, step.swapped)
        return self._again(
            step, last + 1, step.showing and (self._at(last).showing if is_alike else self._new_showing())
        )

    def _again(self, step: Step, place: int, showing: int) -> Requeued:
        anew = {"trial": max(each.trial for each in self.steps) + 1, "again_of": step.trial, "showing": showing}
        return self._requeue(step.model_copy(update=anew), place)

    def _requeue(self, step: Step, place: int) -> Requeued:
        requeued = Requeued(step=step, position=place)
        self.take(requeued)
        return requeued

    def _new_showing(self) -> int:
        return max(each.showing for each in self.steps) + 1
