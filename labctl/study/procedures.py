"""Finding a study's procedure, calling it, and checking what it gives.

A lab's own file is run only by the commands that plan or play a session, and never by the analysis.
"""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import get_args

import numpy as np

from .. import plugins
from ..errors import InputError, LabError
from ..settings import name_unknown
from ..trials.procedure import Experiment, Procedure
from ..trials.seeds import seeded
from ..trials.trial import EACH_OTHER, STANDARD, Outcome, Trial, TrialKind
from .trial_settings import MOST_TRIALS, ProcedureSettings

_OWN_MODULE = "labctl_own_procedure"
_LONGEST_BREAK_S = 7200
_LONGEST_LABEL = 100
_BALANCED_RUN_OF_STEPS = 10


def procedure_of(settings: ProcedureSettings) -> type[Procedure]:
    """Load the class that [procedure] names."""
    if settings.kind in plugins.installed("procedures"):
        installed: type[Procedure] = plugins.find("procedures", settings.kind).load()
        return installed
    if not settings.kind.casefold().endswith(".py"):
        raise InputError(
            f"The procedure {settings.kind} is not installed. If you have updated labctl, install it again."
        )
    with _naming_faults(settings.kind):
        return _own_procedure(settings.kind, settings.source)


@cache
def _own_procedure(file_name: str, source: str) -> type[Procedure]:
    """Run a lab's file, and find the procedure that it defines."""
    module = ModuleType(_OWN_MODULE)
    sys.modules[_OWN_MODULE] = module  # dataclasses look their module up
    exec(compile(source, file_name, "exec"), vars(module))
    classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Procedure)]
    own = [each for each in classes if each.__module__ == _OWN_MODULE]
    if len(own) != 1:
        raise InputError(
            f"{file_name} defines {len(own)} procedures. Give it one class that derives from labctl.trials.Procedure."
        )
    return own[0]


@contextmanager
def _naming_faults(file_name: str) -> Iterator[None]:
    """Turn a fault in a procedure's code into an error that names its line."""
    try:
        yield
    except LabError:
        raise
    except SyntaxError as error:
        raise InputError(f"{file_name}, line {error.lineno}: {error.msg}. Correct it.") from error
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file_name]
        place = f"{file_name}, line {lines[-1]}" if lines else f"The procedure {file_name}"
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct it.") from error


def scheduled_trials(settings: ProcedureSettings, experiment: Experiment, rng: np.random.Generator) -> list[Trial]:
    """List the trials that the procedure knows before the first answer."""
    with _naming_faults(settings.kind):
        trials = list(procedure_of(settings)(experiment, rng).schedule())
    return [_completed(trial, settings, experiment, number) for number, trial in enumerate(trials)]


def stated_trials(settings: ProcedureSettings, experiment: Experiment) -> int | None:
    """Ask the procedure how many scored trials it will give."""
    with _naming_faults(settings.kind):
        return procedure_of(settings)(experiment, seeded(experiment.seed, "procedure")).expected_trials()


def next_trial(settings: ProcedureSettings, experiment: Experiment, history: Sequence[Outcome]) -> Trial | None:
    """Ask the procedure for the trial that follows these outcomes. It ends at `trials`, if not before."""
    procedure = procedure_of(settings)
    rounds = len(experiment.conditions) if procedure.has_trials_for_each_condition else 1
    if experiment.trials and len(history) >= experiment.trials * rounds:
        return None
    if len(history) >= MOST_TRIALS:
        raise InputError(
            f"The procedure {settings.kind} has not ended after {MOST_TRIALS:,} trials. "
            "Have `next` return None, or set trials in [procedure]."
        )
    with _naming_faults(settings.kind):
        trial = procedure(experiment, seeded(experiment.seed, "procedure")).next(history)
    if trial is None:
        return None
    trial = _completed(trial, settings, experiment, len(history))
    if trial.kind not in ("trial", "repeat"):  # it would never enter the history, and so come again for ever
        raise InputError(f"The procedure {settings.kind} gave a {trial.kind} trial from `next`. Leave its kind out.")
    return trial


def _completed(trial: Trial, settings: ProcedureSettings, experiment: Experiment, number: int) -> Trial:
    """Check a trial, and fill in what it is against and its sides."""
    if problem := _problem_of(trial, experiment):
        raise InputError(f"The procedure {settings.kind} gave a trial that cannot be shown: {problem}")
    swapped = trial.swapped
    if swapped is None and experiment.swapped is not None:
        swapped = _is_swapped(experiment, number)
    against = _standards(experiment).get(trial.condition) or trial.against or experiment.against
    return replace(trial, condition=str(trial.condition), against=str(against), swapped=bool(swapped))


def _is_swapped(experiment: Experiment, number: int) -> bool:
    """Swap one of every two trials, by a draw. On ladders it is five of ten, or each would give the next away."""
    if not experiment.ladders:
        return bool(seeded(experiment.seed, "sides", str(number // 2)).integers(2) == number % 2)
    run, place = divmod(number, _BALANCED_RUN_OF_STEPS)
    return bool(seeded(experiment.seed, "sides", str(run)).permutation(_BALANCED_RUN_OF_STEPS)[place] % 2)


def _standards(experiment: Experiment) -> dict[str, str]:
    """Name the standard of each light of the ladders."""
    return {name: ladder.condition for ladder in experiment.ladders for name in ladder.lights}


def _problem_of(trial: object, experiment: Experiment) -> str:
    """Say why the tuned lights cannot show this. The text is empty if they can."""
    if not isinstance(trial, Trial):
        return f"{trial!r:.60} is not a labctl.trials.Trial. Return one, like Trial(name)."
    problem = _problem_of_step(trial, experiment) if experiment.ladders else _problem_of_names(trial, experiment)
    if problem:
        return problem
    if trial.swapped and experiment.swapped is None:
        return "it is swapped. For that, show two lights, and set swap_sides = true in [session]."
    if trial.kind not in get_args(TrialKind):
        return name_unknown("kind", trial.kind, get_args(TrialKind))
    if not (isinstance(trial.label, str) and trial.label.isprintable() and len(trial.label) <= _LONGEST_LABEL):
        return f"its label should be a text of up to {_LONGEST_LABEL} letters."
    if not (isinstance(trial.break_before_s, int | float) and 0 <= trial.break_before_s <= _LONGEST_BREAK_S):
        return f"break_before_s should be from 0 to {_LONGEST_BREAK_S} seconds."
    return ""


def _problem_of_names(trial: Trial, experiment: Experiment) -> str:
    """Say if a trial names something other than the conditions, or compares them as the study does not."""
    names = [trial.condition]
    if experiment.against == EACH_OTHER:
        if not trial.against:
            return "[trial] compares the conditions with each other. Name two, like Trial(one, other)."
        names.append(trial.against)
    elif trial.against and trial.against != experiment.against:
        return f'it is against {trial.against!r}. For that, set against = "{EACH_OTHER}" in [trial].'
    for name in names:
        if not isinstance(name, str) or name not in experiment.conditions:
            return name_unknown("condition", name, experiment.conditions)
    return ""


def _problem_of_step(trial: Trial, experiment: Experiment) -> str:
    """Say if a trial is not of a ladder's light against its own standard."""
    standards = _standards(experiment)
    if not isinstance(trial.condition, str) or trial.condition not in standards:
        return f"{trial.condition!r:.60} is on no ladder. Name one of the `lights` of one of `experiment.ladders`."
    if trial.against not in (None, STANDARD, standards[trial.condition]):
        return f"it is against {trial.against!r}, and its standard is {standards[trial.condition]!r}. Leave that out."
    return ""
