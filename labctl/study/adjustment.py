"""What study.toml says of the method of adjustment: its defaults, and what it rules out."""

import math
from typing import Any

import numpy as np

from ..light.axes import COLOUR_AXES, LUX, axes_problem
from ..trials.questions import ADJUST, DIRECTIONS, Adjustment
from ..trials.trial import EACH_OTHER, STANDARD
from .adjustment_range import STEPS_BY_AXES, AdjustmentRange
from .conditions import Condition
from .session_settings import SessionSettings
from .trial_settings import ProcedureSettings, TrialSettings

Table = dict[str, Any]
MOST_GRID_LIGHTS = 20_000
_FEWEST_STEPS = 5
_LARGEST_OFFSET = 100_000
_BETWEEN_TRIALS_S = 10
_ADAPT_TO_THE_CONDITION_S = 60
_SESSION: Table = {"phases": ["rest", "view", "rate"], "view_s": 2, "rate_s": 20, "practice_trials": 1}


def _is_adjusted(file: Table) -> bool:
    """Say whether a study, as TOML gave it, is one of adjustment. Raise ValueError if it is so only in part."""
    procedure = file.get("procedure")
    if not (isinstance(procedure, dict) and procedure.get("kind") == ADJUST):
        if "adjustment" in file:
            raise ValueError(f'[adjustment] needs kind = "{ADJUST}" in [procedure]. Add that, or remove it.')
        return False
    if "conditions" not in file:
        raise ValueError(f'procedure.kind = "{ADJUST}" needs [conditions]: the lights that observers adjust. Add it.')
    if file.keys() & {"scale", "scales", "choice"}:
        raise ValueError("an adjustment is a study's only question. Remove [choice], [scale] and [[scales]].")
    vary = procedure.get("vary")
    if not (isinstance(vary, dict) and len(vary) in STEPS_BY_AXES):
        raise ValueError("procedure.vary needs one or two axes to adjust, like vary = { duv = [-0.02, 0.02] }.")
    return True


def with_adjustment_defaults(file: Table) -> Table:
    """Fill in the keys whose defaults are an adjustment's own. Any other study is returned as it is."""
    if not _is_adjusted(file):
        return file
    trial, session, adjustment = (file.get(name, {}) for name in ("trial", "session", "adjustment"))
    if not all(isinstance(table, dict) for table in (trial, session, adjustment)):
        raise ValueError("trial, session and adjustment should each be a [table] of keys.")
    vary = file["procedure"]["vary"]
    is_alone = trial.get("show", "side_by_side" if "against" in trial else "single") == "single"
    if not is_alone:
        trial = {"against": STANDARD} | trial
    if trial.get("adapt_to") == "condition":
        session = {"top_up_s": _ADAPT_TO_THE_CONDITION_S} | session
    elif is_alone:
        session = {"top_up_s": _BETWEEN_TRIALS_S} | session
    adjustment = {"question": _usual_question(list(vary), is_alone)} | adjustment
    labels = adjustment.get("directions", {})
    if isinstance(labels, dict):
        adjustment["directions"] = {axis: DIRECTIONS.get(axis, ["less", "more"]) for axis in vary} | labels
    return file | {"trial": trial, "session": _SESSION | session, "adjustment": adjustment}


def _usual_question(axes: list[str], is_alone: bool) -> str:
    if not is_alone:
        return f"Adjust the light until both sides look {'equally bright' if axes == [LUX] else 'the same'}."
    if set(axes) <= set(COLOUR_AXES):
        return "Adjust the light until it looks neutral white."
    return "Adjust the light until you like it best."


def check_adjusted_trial(trial: TrialSettings, session: SessionSettings) -> None:
    """Raise ValueError if a trial cannot be an adjustment."""
    if trial.show == "sequential":
        raise ValueError('a light is adjusted alone or beside another. Set trial.show to "single" or "side_by_side".')
    if trial.against == EACH_OTHER:
        raise ValueError(
            'a light is adjusted beside one fixed light. Set trial.against to a condition\'s name or "planckian", '
            "or remove it for the condition itself."
        )
    if not session.self_paced:
        raise ValueError("an adjustment lasts until it is accepted. Remove session.self_paced.")
    for key in ("repeats", "catch_trials"):
        if getattr(session, key):
            raise ValueError(f"an adjustment has no session.{key}. Remove it, and set trials in [procedure].")


def check_adjusted_range(
    procedure: ProcedureSettings, adjustment: Adjustment, conditions: list[Condition], trial: TrialSettings
) -> None:
    """Raise ValueError if these conditions cannot be adjusted along the axes of `vary`."""
    vary = procedure.vary
    for condition in conditions:
        if problem := axes_problem(list(vary), condition.target):
            raise ValueError(f"procedure.vary, for {condition.name}: {problem}")
    if np.abs(list(vary.values())).max() > _LARGEST_OFFSET:
        raise ValueError(f"procedure.vary has an end beyond {_LARGEST_OFFSET:,}, which no lamp reaches. Narrow it.")
    if LUX in vary and vary[LUX][0] <= 0:
        raise ValueError("procedure.vary.lux is in ratios to each condition's lux. Give two above 0, like [0.5, 2].")
    if others := adjustment.directions.keys() - vary.keys():
        raise ValueError(f"adjustment.directions has {others.pop()!r}, which procedure.vary has not. Remove it.")
    shape = AdjustmentRange.of(vary, procedure.steps).shape
    if shape[0] < _FEWEST_STEPS:
        raise ValueError(f"procedure.steps should be at least {_FEWEST_STEPS} for an adjustment.")
    cabinets = 2 if trial.against else 1
    count = len(conditions) * cabinets * math.prod(shape)
    if count > MOST_GRID_LIGHTS:
        raise ValueError(
            f"the adjustment has {count:,} lights to prepare, over the limit of {MOST_GRID_LIGHTS:,}. "
            "Lower procedure.steps, or list fewer conditions."
        )
