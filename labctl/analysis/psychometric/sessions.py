"""A study's sessions as the trials of its thresholds, at their measured levels."""

from collections.abc import Sequence

import numpy as np

from ...formats.responses_table import NullTrial, ResponseRow
from ...records.columns import Table
from ...records.runs import Run
from ...trials.questions import CHOICE
from ..pool import counted_mask, first_spellings
from .trials import TWO_WAY_GUESS, ThresholdTrials, tracks_of

_EXHIBITS_POOLED = "Each threshold is of all the exhibits that its observer saw."


def has_ladders(run: Run) -> bool:
    return "ladders" in run.tables


def ladder_columns(run: Run) -> Table:
    """Give each trial's axis, and 1 or 0 for whether the changed light was chosen. Other rows have "" and NaN."""
    if not has_ladders(run):
        return {}
    trials = run.tables["trials"]
    axes = dict(zip(run.tables["ladders"]["name"], run.tables["ladders"]["axis"], strict=True))
    axis = np.array([axes.get(name, "") for name in trials["condition"]], str)
    is_answered = (trials["scale"] == CHOICE) & (axis != "") & np.isfinite(trials["rating"])
    return {"axis": axis, "correct": np.where(is_answered, trials["chosen"] == trials["condition"], np.nan)}


def threshold_trials_in(sessions: Sequence[Run]) -> ThresholdTrials | None:
    """Pool the choices on ladders that count, and the null trials. Give None until there is such a choice."""
    rows = []
    nulls = []
    exhibits: set[str] = set()
    for run, observer in zip(sessions, first_spellings(sessions), strict=True):
        if not has_ladders(run):
            continue
        trials = run.tables["trials"] | ladder_columns(run)
        counts = counted_mask(run) & np.isfinite(trials["correct"])
        columns = (trials[name][counts].tolist() for name in ("against", "axis", "level", "correct"))
        for standard, axis, level, correct in zip(*columns, strict=True):
            rows.append(ResponseRow(observer, standard, axis, level, correct, total=1))
        exhibits.update(trials["exhibit"][counts])
        is_null = (trials["scale"] == CHOICE) & (trials["kind"] == "catch") & ~trials["voided"]
        nulls += [NullTrial(observer, rating == 1) for rating in trials["rating"][is_null] if np.isfinite(rating)]
    if not rows:
        return None
    return ThresholdTrials(
        tracks=tracks_of(rows),
        guess=TWO_WAY_GUESS,
        simulated=sessions[0].attrs["simulated"],
        is_of_ladders=True,
        nulls=nulls,
        notes=(_EXHIBITS_POOLED,) if len(exhibits) > 1 else (),
    )
