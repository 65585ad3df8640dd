"""A session's steps as they are stored, and how trials become steps."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ..settings import Settings
from ..trials.trial import STANDARD, Trial
from .config import Study

StepKind = Literal["adaptation", "exhibit", "preview", "practice", "trial", "repeat", "catch", "break", "adaptive"]
"""An adaptive step stands for the trials that its procedure has yet to choose. They are put in before it."""
SCORED: tuple[StepKind, ...] = ("trial", "repeat")


class Step(Settings):
    """One item of a schedule: one question of a trial, a preview, a wait or a change of exhibit."""

    kind: StepKind
    duration_s: float
    exhibit: str = ""
    condition: str = ""
    """Empty where the adaptation light shows."""
    against: str = ""
    """The other condition, or "planckian". Empty if the condition is shown alone."""
    swapped: bool = False
    """Whether the condition is in the reference cabinet or the second interval, or samples are the other way round."""
    test_copy: str = ""
    """The print in the test cabinet."""
    reference_copy: str = ""
    block: int = 0
    trial: int = 0
    """Counts the run's questions from 1, practice included."""
    again_of: int = 0
    """The trial that this one was queued again for."""
    scale: str = ""
    """The question's name. Empty for a study's one [scale]."""
    showing: int = 0
    """Shared by the questions about a stimulus that stays in view. It is 0 for a light with one question."""
    label: str = ""
    """A procedure's own word for the trial."""
    start: tuple[int, ...] = Field((), strict=False)
    """In an adjustment, the first light's position on each axis."""

    @property
    def stimulus(self) -> tuple[str, str, bool]:
        """All that decides what is in view."""
        return self.condition, self.against, self.swapped


class StepWriter:
    """Turns trials into steps: it numbers their questions, and puts a break between blocks."""

    def __init__(self, study: Study, questions: Sequence[str]) -> None:
        """Start a session's steps. `questions` are in the order in which this observer is asked them."""
        self._session = study.session
        self._questions = questions
        self._has_showings = bool(study.stimuli) or len(questions) > 1
        intervals = 2 if study.trial.show == "sequential" else 1
        phases_s = sum(self._session.duration_s(phase) for phase in self._session.phases[:-1])
        self._lead_in_s = self._session.top_up_s + intervals * phases_s
        plan = study.lighting
        self._is_against_itself = bool(
            plan and plan.adjustment and plan.against == STANDARD and not plan.common_standard
        )
        self._last_trial = 0
        self._last_showing = 0
        self._past_practice = 0
        """The trials on this exhibit that count towards a block."""

    @property
    def trial_s(self) -> float:
        """How long one trial takes, with all its questions."""
        return self._lead_in_s + len(self._questions) * self._session.rate_s

    def other_light(self, condition: str, against: str) -> str:
        """Name what a step is against. An adjustment with no standard of its own is against its condition."""
        return condition if self._is_against_itself else against

    def follow(self, steps: Sequence[Step], exhibit: str) -> None:
        """Go on from these steps, with that exhibit."""
        self._last_trial = max(step.trial for step in steps)
        self._last_showing = max(step.showing for step in steps)
        openings = [step for step in steps if step.block and step.scale == self._questions[0] and not step.again_of]
        self._past_practice = sum(step.exhibit == exhibit for step in openings)

    def write(self, trial: Trial) -> list[Step]:
        """Give a step for each of a trial's questions, after any break that is due. Practice is block 0."""
        session = self._session
        steps = []
        block = 0
        break_s = trial.break_before_s or None
        if trial.kind != "practice":
            if self._past_practice and self._past_practice % session.block_size == 0:
                break_s = max(session.block_break_s, trial.break_before_s)
            block = self._past_practice // session.block_size + 1
            self._past_practice += 1
        if break_s is not None:
            steps.append(Step(kind="break", duration_s=break_s))
        if self._has_showings:
            self._last_showing += 1
        for position, question in enumerate(self._questions):
            self._last_trial += 1
            steps.append(
                Step(
                    kind=trial.kind,
                    duration_s=session.rate_s if position else self._lead_in_s + session.rate_s,
                    condition=trial.condition,
                    against=self.other_light(trial.condition, trial.against or ""),
                    label=trial.label,
                    swapped=bool(trial.swapped),
                    block=block,
                    trial=self._last_trial,
                    scale=question,
                    showing=self._last_showing,
                    start=trial.start,
                )
            )
        return steps
