"""Where a session stands: its steps in the order of play, and which comes next. It is rebuilt from the journal."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from ..study.schedule import SCORED, Step
from .events import Answer, Missed, Phase, Requeued, Scheduled, Voided
from .journal import Journal


@dataclass
class Playlist:
    steps: list[Step]
    """The schedule, then the requeued trials. An index into it never changes."""
    order: list[int]
    position: int = 0
    ratings: dict[int, float] = field(default_factory=dict)
    """By trial, voided ones included."""
    voided: set[int] = field(default_factory=set)
    is_held: bool = False
    """Whether play waits before the step at `position`, which is then still to be shown from its start."""
    _starts_s: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, scheduled: Scheduled) -> Self:
        return cls([*scheduled.steps], [*range(len(scheduled.steps))])

    @classmethod
    def from_journal(cls, scheduled: Scheduled, journal: Journal) -> Self:
        """The last step that began is played again, unless it is a trial whose window was answered or ran out."""
        playlist = cls.of(scheduled)
        for requeued in journal.all(Requeued):
            playlist.add(requeued)
        playlist.ratings = {answer.trial: answer.rating for answer in journal.all(Answer)}
        playlist.voided = {voided.trial for voided in journal.all(Voided)}
        if begun := [phase.step for phase in journal.all(Phase) if phase.step >= 0]:
            closed = {*playlist.ratings, *(missed.trial for missed in journal.all(Missed))}
            playlist.position = playlist.order.index(begun[-1])
            while not playlist.is_over and playlist.step.trial in closed:  # several, if a showing was skipped
                playlist.position += 1
            passed = {
                index for index in playlist.order[: playlist.position] if playlist.steps[index].trial not in closed
            }
            unplayed = passed - set(begun)  # a repeat, put in during a pause
            playlist.position = min(map(playlist.order.index, unplayed), default=playlist.position)
        return playlist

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
        return (
            ""
            if self.is_over and not self.is_held
            else self.steps[self.order[max(self.position - self.is_held, 0)]].exhibit
        )

    @contextmanager
    def held(self) -> Iterator[None]:
        self.is_held = True
        try:
            yield
        finally:
            self.is_held = False

    def add(self, requeued: Requeued) -> None:
        self.order.insert(requeued.position, len(self.steps))
        self.steps.append(requeued.step)

    def repeat(self, steps: list[Step]) -> list[Requeued]:
        """These trials of one showing, next. Other samples that are in view are seen through first."""
        after, showing = self.position - self.is_held, steps[0].showing
        if showing and (self.is_over or self.step.showing != showing):
            showing = self._new_showing()
            while 0 <= after < len(self.order) - 1 and self._at(after).showing == self._at(after + 1).showing != 0:
                after += 1
        return [self._again(step, place, showing) for place, step in enumerate(steps, after + 1)]

    def postpone(self, step: Step) -> Requeued:
        """After the last trial of its exhibit. Those that were missed in one showing come again in one."""
        last = max(place for place in range(len(self.order)) if self._at(place).exhibit == step.exhibit)
        is_alike = self._at(last).again_of and self._at(last).condition == step.condition and last > self.position
        is_alike = is_alike and (self._at(last).kind, self._at(last).swapped) == (step.kind, step.swapped)
        return self._again(
            step, last + 1, step.showing and (self._at(last).showing if is_alike else self._new_showing())
        )

    def _again(self, step: Step, place: int, showing: int) -> Requeued:
        anew = {"trial": max(each.trial for each in self.steps) + 1, "again_of": step.trial, "showing": showing}
        self.add(requeued := Requeued(step=step.model_copy(update=anew), position=place))
        return requeued

    def _new_showing(self) -> int:
        return max(each.showing for each in self.steps) + 1

    def _at(self, place: int) -> Step:
        return self.steps[self.order[place]]

    def rest_of_showing(self) -> list[Step]:
        upcoming = (self.steps[index] for index in self.order[self.position :])
        return [*itertools.takewhile(lambda step: step.showing == self.step.showing, upcoming)]

    def begun(self, trial: int) -> Step | None:
        steps = (self.steps[index] for index in self.order[: self.position + 1])
        return next((step for step in steps if trial and step.trial == trial), None)

    def is_requeued(self, step: Step) -> bool:
        return any(each.again_of == step.trial for each in self.steps)

    def remaining_s(self) -> float:
        """From the start of this step, as planned."""
        if len(self._starts_s) != len(self.order) + 1:  # the order only ever grows
            self._starts_s = [0, *itertools.accumulate(self.steps[index].duration_s for index in self.order)]
        return self._starts_s[-1] - self._starts_s[self.position]

    @property
    def has_scored_rating(self) -> bool:
        standing = self.ratings.keys() - self.voided
        return any(step.kind in SCORED and step.trial in standing for step in self.steps)

    def counts(self) -> dict[str, int]:
        """Of the scored trials that were scheduled, how many have a rating that stands, and how many have none."""
        standing = self.ratings.keys() - self.voided
        rated = sum(step.kind in SCORED and step.trial in standing for step in self.steps)
        return {
            "trials": rated,
            "missed": sum(step.kind in SCORED and not step.again_of for step in self.steps) - rated,
        }
