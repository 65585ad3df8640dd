"""One observer's session as data: every step that is known before any light changes, fixed by the seed.

The study's procedure chooses the scored trials on each exhibit. The rest is added here, alike for every procedure: the
adaptation, the exhibits, previews, practice, null trials and breaks.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from ..trials.procedure import EarlierChoices, Experiment, Factors, Ladder
from ..trials.questions import CHOICE, ONE_SCALE, Choice, Scale
from ..trials.seeds import seeded
from ..trials.trial import EACH_OTHER, PLANCKIAN, Outcome, Trial
from .conditions import reference_name
from .config import Study
from .counterbalancing import ObserverBlock, Sitting, complete_block, incomplete_blocks
from .ladders import ladders_before_design
from .procedures import next_trial, procedure_of, scheduled_trials, stated_trials
from .steps import SCORED, Step, StepWriter
from .trial_settings import MOST_TRIALS

_TRIALS_ASKED_TWICE = 10


@dataclass(frozen=True)
class Material:
    """What a study has to show."""

    conditions: dict[str, Factors]
    """In the design's order."""
    references: list[str] = field(default_factory=list)
    """The names of its Planckians."""
    spectra: dict[str, Floats] = field(default_factory=dict)
    labs: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    ladders: tuple[Ladder, ...] = ()
    earlier: EarlierChoices = field(default_factory=EarlierChoices)

    @classmethod
    def before_design(cls, study: Study) -> "Material":
        """Stand in for a study's lights. Those of [lights] are numbered, since only their design names them."""
        if study.conditions:
            ladders = ladders_before_design(study.require_lighting())
            return cls({each.name: each.factors for each in study.conditions}, [PLANCKIAN], ladders=ladders)
        lights = study.require_lights()
        names = [*map(str, range(lights.count - len(lights.listed))), *(light.name for light in lights.listed)]
        factors: list[Factors] = [{"cct_k": cct_k} for cct_k in lights.cct_k for _ in range(lights.per_cct)]
        factors += [{"cct_k": light.cct_k} for light in lights.listed]
        return cls(dict(zip(names, factors, strict=True)), [reference_name(cct_k) for cct_k in lights.cct_k])


class Schedule:
    """One observer's steps. `place` decides which conditions they judge, on which exhibits, copies and sides."""

    def __init__(self, study: Study, material: Material, observer: str, place: int) -> None:
        self._study = study
        self._material = material
        self._rng = seeded(study.session.seed, "schedule", observer)
        self._writer = StepWriter(study, _question_order(study, self._rng))
        self._common_standard = study.lighting.common_standard if study.lighting else ""
        self.experiments: dict[str, Experiment] = {}
        """By exhibit, what the procedure is given."""
        steps = [Step(kind="adaptation", duration_s=study.session.adaptation_s)]

        names = [name for name in material.conditions if name != self._common_standard]
        *earlier_blocks, block = itertools.islice(_blocks(study, len(names)), place + 1)
        seen_before = Counter(sitting.exhibit for each in earlier_blocks for sitting in each.sittings)
        for sitting in _in_exhibit_order(study, block.sittings, self._rng):
            in_cabinets = _exhibit_and_copies(study, sitting)
            exhibit = in_cabinets["exhibit"]
            turn = seen_before[sitting.exhibit] + sitting.exhibit
            experiment = self._experiment(names, block, sitting, seeded(study.session.seed, observer, exhibit), turn)
            self.experiments[exhibit] = experiment
            self._writer.follow(steps, exhibit)
            own_steps = self._steps_of(experiment)
            if exhibit:
                change_s = study.session.exhibit_break_s if len(self.experiments) > 1 else 0
                own_steps.insert(0, Step(kind="exhibit", duration_s=change_s))
            steps += [step.model_copy(update=in_cabinets) for step in own_steps]
        self.steps = tuple(steps)

    def _experiment(
        self, names: list[str], block: ObserverBlock, sitting: Sitting, rng: np.random.Generator, turn: int
    ) -> Experiment:
        study = self._study
        trials = study.procedure.trials
        conditions = {names[index]: self._material.conditions[names[index]] for index in block.conditions}
        return Experiment(
            conditions=conditions,
            against=study.trial.against,
            is_choice=study.choice is not None,
            trials=trials // len(block.sittings) if trials else None,
            repeats=study.session.repeats,
            options=study.procedure.options,
            turn=turn,
            swapped=frozenset(names[index] for index in sitting.swapped) if _balances_sides(study) else None,
            seed=int(rng.integers(2**63)),
            spectra=self._material.spectra,
            labs=self._material.labs,
            grid_shape=study.adjustment_range.shape if study.adjustment_range else (),
            ladders=tuple(ladder for ladder in self._material.ladders if ladder.condition in conditions),
            earlier=self._material.earlier,
        )

    def _steps_of(self, experiment: Experiment) -> list[Step]:
        """List the previews and the practice, and then the procedure's trials with the null trials among them."""
        session = self._study.session
        rng = self._rng
        possible = experiment.practice_trials()
        steps = self._previews(experiment) if session.preview_s else []
        practice = np.resize(rng.permutation(len(possible)), session.practice_trials)
        trials = [replace(possible[index], kind="practice", start=experiment.random_start(rng)) for index in practice]
        scored = scheduled_trials(self._study.procedure, experiment, rng)
        is_adaptive = procedure_of(self._study.procedure).is_adaptive()
        if not is_adaptive:
            _check_length(self._study, scored)
            for null in self._null_trials(experiment, rng):
                scored.insert(rng.integers(len(scored) + 1), null)
        for trial in trials + scored:
            steps += self._writer.write(trial)
        if is_adaptive:
            expected = max(_expected_trials(self._study, experiment) - len(scored), 0) + session.catch_trials
            steps.append(Step(kind="adaptive", duration_s=expected * self._writer.trial_s))
        return steps

    def _previews(self, experiment: Experiment) -> list[Step]:
        """Show each condition once, in a random order."""
        names = list(experiment.conditions)
        steps = []
        for index in self._rng.permutation(len(names)):
            name = names[index]
            against = name if experiment.against == EACH_OTHER else self._writer.other_light(name, experiment.against)
            swapped = name in (experiment.swapped or ())
            if self._study.trial.show != "side_by_side":
                against = ""
                swapped = False
            preview_s = self._study.session.preview_s
            steps.append(Step(kind="preview", duration_s=preview_s, condition=name, against=against, swapped=swapped))
        return steps

    def _null_trials(self, experiment: Experiment, rng: np.random.Generator) -> list[Trial]:
        """Draw the trials that show one stimulus twice."""
        count = self._study.session.catch_trials
        if not count:
            return []
        if experiment.against == PLANCKIAN:
            names = self._material.references
        elif self._common_standard:
            names = [self._common_standard]
        else:
            names = list(experiment.conditions)
        drawn = np.resize(rng.permutation(len(names)), count)
        return [Trial(names[index], names[index], swapped=False, kind="catch") for index in drawn]

    def steps_for(self, trial: Trial | None, adaptive: Step, steps: Sequence[Step]) -> list[Step]:
        """Give the steps that come next in an adaptive step: a null trial if one is due, or else the trial's.

        `trial` is None once the procedure has ended. `steps` are the session's so far.
        """
        experiment = self.experiments[adaptive.exhibit]
        own = [step for step in steps if step.exhibit == adaptive.exhibit and step.trial and not step.again_of]
        questions = len(self._study.questions)
        scored = sum(step.kind in SCORED for step in own) // questions
        nulls_given = sum(step.kind == "catch" for step in own) // questions
        rng = seeded(experiment.seed, "null trials")
        nulls = self._null_trials(experiment, rng)
        if nulls_given < len(nulls):
            expected = max(round(adaptive.duration_s / self._writer.trial_s) - len(nulls), 1)
            due_after = np.sort(rng.integers(expected, size=len(nulls)))
            if trial is None or scored > due_after[nulls_given]:
                trial = nulls[nulls_given]
        if trial is None:
            return []
        self._writer.follow(steps, adaptive.exhibit)
        in_cabinets = adaptive.model_dump(include={"exhibit", "test_copy", "reference_copy"})
        return [step.model_copy(update=in_cabinets) for step in self._writer.write(trial)]


def typical_schedule(study: Study, material: Material | None = None) -> tuple[Step, ...]:
    """Make a schedule that is as long as every observer's, even before the lights are designed."""
    return Schedule(study, material or Material.before_design(study), observer="", place=0).steps


def _question_order(study: Study, rng: np.random.Generator) -> list[str]:
    """Put the choice first, and then the scales."""
    names = [name for name in study.questions if name != CHOICE]
    if study.session.scale_order == "random" and len(names) > 1:
        names = rng.permutation(names).tolist()
    return [CHOICE, *names] if study.choice else names


def _balances_sides(study: Study) -> bool:
    if study.stimuli:
        has_two_samples = study.stimuli.kind == "pairs" or bool(study.trial.against)
        return has_two_samples and not study.stimuli.roles
    return study.session.swap_sides


def _blocks(study: Study, conditions: int) -> Iterator[ObserverBlock]:
    """Give each place's part of the design in turn. With no exhibits, a part has one sitting."""
    session = study.session
    exhibits = len(study.exhibits_shown)
    try:
        session.check_fits(conditions, exhibits, study.trial.against == EACH_OTHER)
    except ValueError as error:
        raise InputError(f"study.toml: {error}") from None
    conditions_each = session.conditions_each or conditions
    exhibits_each = session.exhibits_each or exhibits
    if exhibits and (conditions_each, exhibits_each) == (conditions, exhibits):
        places = itertools.count()
        return (complete_block(conditions, exhibits, place, seeded(session.seed, "sides")) for place in places)
    source = study.stimuli or study.lights  # whose seed cannot change once observers have rated
    rng = seeded(source.seed if source else 1, "parts")
    return incomplete_blocks(conditions, exhibits or 1, conditions_each, exhibits_each or 1, session.anchors, rng)


def _in_exhibit_order(study: Study, sittings: list[Sitting], rng: np.random.Generator) -> list[Sitting]:
    order = study.session.exhibit_order
    if order == "latin_square":
        return sittings
    listed = sorted(sittings, key=lambda sitting: sitting.exhibit)
    if order == "random":
        return [listed[index] for index in rng.permutation(len(listed))]
    return listed


def _exhibit_and_copies(study: Study, sitting: Sitting) -> dict[str, str]:
    """Say what the cabinets hold in a sitting, as the fields of its steps."""
    if not study.exhibits_shown:
        return {"exhibit": ""}
    exhibit = study.exhibits[sitting.exhibit]
    if study.trial.show != "side_by_side":
        return {"exhibit": exhibit.name, "test_copy": exhibit.copies[0]}
    test_copy, reference_copy = exhibit.copies
    if study.session.swap_copies and sitting.swaps_copies:
        test_copy, reference_copy = reference_copy, test_copy
    return {"exhibit": exhibit.name, "test_copy": test_copy, "reference_copy": reference_copy}


def _check_length(study: Study, trials: list[Trial]) -> None:
    if not trials:
        raise InputError(f"The procedure {study.procedure.kind} gives no trial. Define its `schedule` or its `next`.")
    if len(trials) > 2 * MOST_TRIALS:
        raise InputError(
            f"study.toml asks each observer for {len(trials):,} trials, over the limit of {2 * MOST_TRIALS:,}. "
            "Set trials in [procedure], or conditions_each in [session]."
        )


def _expected_trials(study: Study, experiment: Experiment) -> int:
    """Count an adaptive procedure's trials. One that cannot say is tried on random answers, which finds faults."""
    if stated := stated_trials(study.procedure, experiment):
        return stated
    rng = seeded(experiment.seed, "random answers")
    scheduled = scheduled_trials(study.procedure, experiment, rng)
    history = [_at_random(study, trial, rng) for trial in scheduled if trial.kind in SCORED]
    while trial := next_trial(study.procedure, experiment, history):
        if len(history) < _TRIALS_ASKED_TWICE and trial != next_trial(study.procedure, experiment, history):
            raise InputError(
                f"The procedure {study.procedure.kind} gave two trials for one history, so a session could not be "
                "repeated. Draw random numbers from self.rng or self.rng_for(history), and keep no state."
            )
        history.append(_at_random(study, trial, rng))
    return len(history)


def _at_random(study: Study, trial: Trial, rng: np.random.Generator) -> Outcome:
    """Answer each of a trial's questions at random."""
    ratings = {}
    chosen = None
    for name, question in study.questions.items():
        if isinstance(question, Choice):
            chosen = trial.against if trial.against and rng.integers(2) else trial.condition
        elif isinstance(question, Scale):
            ratings[name or ONE_SCALE] = question.nearest(rng.uniform(question.low, question.high))
    return Outcome(trial.condition, trial.against or "", bool(trial.swapped), ratings, chosen, trial.label)
