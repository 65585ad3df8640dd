"""The ladders of a threshold study: what `vary` and `steps` in [procedure] ask for, and whether the study agrees."""

from collections.abc import Mapping, Sequence

from ..light.axes import LUX, axes_problem, no_offset
from ..light.ladder import finest_size, level_of, most_steps, size_of, spaced_levels
from ..trials.procedure import Ladder
from ..trials.trial import STANDARD
from .conditions import Condition
from .trial_settings import LightPlan, ProcedureSettings, TrialSettings

MOST_STEPS_IN_ALL = 1000
_USUAL_STEPS = 20
USUAL_CONSTANT_STIMULI = 7


def step_name(condition: str, axis: str, index: int) -> str:
    """Name a ladder's light. The smallest change is number 01."""
    return f"{condition} {axis} {index + 1:02d}"


def ladder_and_number(name: str) -> tuple[str, int]:
    """Split a step's name into its condition with its axis, and its number."""
    ladder, _, number = name.rpartition(" ")
    return ladder, int(number)


def ladder_of(condition: str, axis: str, levels: Sequence[float]) -> Ladder:
    """Describe a ladder with these levels as a procedure sees it."""
    names = tuple(step_name(condition, axis, index) for index in range(len(levels)))
    return Ladder(condition, axis, names, tuple(size_of(axis, level) for level in levels))


def ladders_before_design(plan: LightPlan) -> tuple[Ladder, ...]:
    """Give a plan's ladders as a fine lamp would have them. A coarse one's smallest steps lie farther apart."""
    ladders = []
    for condition in plan.conditions:
        for axis, ends in plan.vary.items():
            levels = spaced_levels(axis, ends, plan.steps, finest_size(axis, condition.target))
            ladders.append(ladder_of(condition.name, axis, levels))
    return tuple(ladders)


def steps_of(procedure: ProcedureSettings, conditions: Sequence[Condition]) -> int:
    """Count a ladder's steps: as [procedure] gives them, or else the usual number if each range has room for it."""
    if procedure.steps:
        return procedure.steps
    usual = USUAL_CONSTANT_STIMULI if procedure.kind == "fixed" else _USUAL_STEPS
    return min(usual, *(most_steps(axis, ends, _finest(axis, conditions)) for axis, ends in procedure.vary.items()))


def _finest(axis: str, conditions: Sequence[Condition]) -> float:
    return max(finest_size(axis, condition.target) for condition in conditions)


def check_ladders(
    procedure: ProcedureSettings, trial: TrialSettings, conditions: Sequence[Condition], has_choice: bool
) -> None:
    """Raise ValueError if the study cannot have the ladders that `vary` asks for."""
    if procedure.steps and not procedure.vary and procedure.kind != "adjust":
        raise ValueError("procedure.steps needs an axis, like vary = { u_prime = [0.0003, 0.01] }. Add that.")
    if not procedure.has_ladders:
        return
    if not conditions:
        raise ValueError(
            "procedure.vary changes the lights of [conditions], not samples or [lights]. Remove it, or list those."
        )
    _check_task(procedure, trial, has_choice)
    for axis, ends in procedure.vary.items():
        if problem := _range_problem(axis, ends, procedure.steps, conditions):
            raise ValueError(f"procedure.vary.{axis}: {problem}")
    _check_lights(conditions, procedure.vary, steps_of(procedure, conditions))


def _check_task(procedure: ProcedureSettings, trial: TrialSettings, has_choice: bool) -> None:
    """Refuse any task but a choice between a light and its standard, one after the other."""
    if not has_choice:
        raise ValueError('procedure.vary needs a [choice], such as question = "Which light was redder?". Add one.')
    if procedure.kind == "active":
        raise ValueError('procedure.vary does not go with kind = "active". Remove it, or use "quest" or "staircase".')
    if trial.show == "side_by_side":
        raise ValueError(
            'procedure.vary needs show = "sequential" in [trial]. Side by side, the two lamps would differ by more '
            "than the small steps, and drift apart, and one meter cannot read both at once. Change it."
        )
    if (trial.show, trial.against) != ("sequential", STANDARD):
        raise ValueError(
            "procedure.vary shows each step before or after its own condition. Remove show and against from [trial]."
        )


def _range_problem(axis: str, ends: Sequence[float], steps: int | None, conditions: Sequence[Condition]) -> str:
    """Say why an axis cannot have a ladder between these ends. The text is empty if it can."""
    for condition in conditions:
        if problem := axes_problem([axis], condition.target):
            return f"for {condition.name}, {problem}"
    low, high = ends
    if axis == LUX and not (low > 1 or 0 < low < high < 1):
        return "should be two ratios on one side of 1, like [1.01, 1.5] or [0.7, 0.99]."
    if low <= no_offset(axis) <= high:
        return "should be two differences with one sign, like [0.0003, 0.01] or [-0.01, -0.0003]. Neither may be 0."
    finest = _finest(axis, conditions)
    most = most_steps(axis, ends, finest)
    too_fine = f"finer than a meter resolves, which is {level_of(axis, finest, high):.4g}"
    if not most:
        return f"the smallest step is {too_fine}. Begin there, or farther out."
    if most < 2:
        return f"the range is {too_fine}. Widen it."
    if steps and steps > most:
        return f"{steps} steps would be {too_fine}. Widen the range, or set steps = {most} in [procedure]."
    return ""


def _check_lights(conditions: Sequence[Condition], vary: Mapping[str, object], steps: int) -> None:
    """Refuse too many steps in all, and a condition that has a step's name."""
    count = len(conditions) * len(vary) * steps
    if count > MOST_STEPS_IN_ALL:
        raise ValueError(
            f"procedure.vary makes {count:,} lights to tune, over the limit of {MOST_STEPS_IN_ALL:,}. "
            "Lower procedure.steps, or list fewer conditions or axes."
        )
    names = {condition.name for condition in conditions}
    step_names = {step_name(name, axis, index) for name in names for axis in vary for index in range(steps)}
    if taken := names & step_names:
        raise ValueError(f"[conditions]: {min(taken)!r} is the name of a ladder's step. Choose another.")
