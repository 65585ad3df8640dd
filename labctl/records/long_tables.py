"""The tables that have one form in every kind of session: its conditions, presentations and responses."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..instruments import CABINETS
from ..trials.procedure import Factors
from ..trials.questions import ONE_SCALE
from .columns import SINCE_START, Table, column, read_columns

_PRESENTATION_COLUMNS = {
    "presentation": "From 1: one showing of a stimulus, as in /responses",
    "position": "From 1, left to right or first to last",
    "stimulus": "The light or the sample",
    "cabinet": "Empty where labctl gives no light",
    "measurement_id": "Finds its light in /lights, as it was measured with the other cabinet's leakage",
    "onset_s": f"Of the viewing, {SINCE_START}",
}


def write_conditions(file: Any, conditions: Mapping[str, Factors]) -> None:
    """Write each condition's level of each factor."""
    group = file.create_group("conditions", track_order=True)
    column(group, "name", list(conditions), "As in /trials")
    for factor in dict.fromkeys(key for factors in conditions.values() for key in factors):
        is_text = any(isinstance(factors.get(factor), str) for factors in conditions.values())
        levels = [factors.get(factor, "" if is_text else np.nan) for factors in conditions.values()]
        column(group, factor, levels, "A factor's level, as study.toml gives it; NaN or empty if it is left free")


def write_first_and_second(trials: Any, names: Sequence[Sequence[str]]) -> None:
    """Write the one or two names that each trial showed."""
    column(trials, "first", [each[0] for each in names], "The light or sample on the left, or first, or alone")
    column(trials, "second", ["".join(each[1:]) for each in names], "The other, if there is one")


def write_long_tables(file: Any, study: dict[str, Any], rig: dict[str, Any]) -> None:
    """Write /responses and /presentations from the file's /trials and /phases."""
    trials = read_columns(file["trials"])
    phases = read_columns(file["phases"])
    viewings = _viewings_before_each_question(phases, trials)
    is_new = np.append(True, [later is not earlier for earlier, later in pairwise(viewings)]).astype(bool)
    presentation = np.cumsum(is_new)
    _write_responses(file.create_group("responses"), trials, presentation)

    rows = []
    for row in np.flatnonzero(is_new).tolist():
        for position, (name, cabinet, measurement_id) in enumerate(_in_view(trials, row, study, rig), 1):
            onset_s = viewings[row].get(position) or viewings[row].get(0, np.nan)
            rows.append((presentation[row], position, name, cabinet, measurement_id, onset_s))
    group = file.create_group("presentations")
    for (name, description), values in zip(_PRESENTATION_COLUMNS.items(), zip(*rows, strict=True), strict=True):
        column(group, name, values, description, "s" if name.endswith("_s") else "")


def _viewings_before_each_question(phases: Table, trials: Table) -> list[dict[int, float]]:
    """Find the onset of each interval that a trial's observer last viewed. Questions about one viewing share it."""
    by_step: dict[int, dict[int, float]] = {}
    onsets_s: dict[int, float] = {}
    is_asked_about = False
    columns = [phases[name].tolist() for name in ("phase", "step", "interval", "actual_s")]
    for phase, step, interval, actual_s in zip(*columns, strict=True):
        if phase == "view":
            if is_asked_about:
                onsets_s = {}
            onsets_s[interval] = actual_s
            is_asked_about = False
        elif phase == "rate":
            by_step[step] = onsets_s
            is_asked_about = True
    return [by_step[step] for step in trials["step"].tolist()]


def _in_view(trials: Table, row: int, study: dict[str, Any], rig: dict[str, Any]) -> list[tuple[str, str, str]]:
    """List a trial's stimuli in the observer's order, each with its cabinet and its light's measurement ID."""
    names = [str(trials[key][row]) for key in ("first", "second") if trials[key][row]]
    ids = [str(trials[key][row]) for key in (f"{role}_measurement_id" for role in CABINETS) if key in trials]
    if trials["swapped"][row]:
        ids.reverse()
    if study["trial"]["show"] == "side_by_side" and rig["left_cabinet"] == "reference":
        ids.reverse()
    if len(ids) < len(names):  # samples share one light, or have none
        ids = ["".join(ids)] * len(names)
    return [(name, each.split("/")[1] if each else "", each) for name, each in zip(names, ids, strict=True)]


def _write_responses(group: Any, trials: Table, presentation: Any) -> None:
    counts = trials["scored"] & ~trials["voided"] & np.isfinite(trials["rating"])
    column(group, "presentation", presentation, "What was shown, as in /presentations")
    column(group, "trial", trials["trial"], "As in /trials, which has the details")
    column(group, "question", np.where(trials["scale"] == "", ONE_SCALE, trials["scale"]), "A scale's name, or choice")
    column(group, "value", trials["rating"], "The rating as given, or the position that was chosen; NaN if unanswered")
    column(group, "chosen", trials["chosen"], "The light or sample that won a choice")
    column(group, "response_s", trials["response_s"], "From the cue to answer", "s")
    column(group, "counts", counts, "Whether it is scored, answered, and neither void nor in doubt")
