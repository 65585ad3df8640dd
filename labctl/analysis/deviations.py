"""Where a study's sessions left its plan, in words for the fit and the report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from ..records.runs import Run
from ..trials.questions import ONE_SCALE, Scale
from .agreement import correlation
from .pool import catch_rating, counted_mask, rated_conditions, scales_of, sided_scales, turned_mask, worst_drift

_FEWEST_TO_CORRELATE = 3
_CLEARLY_OPPOSITE_R = -0.7


def deviations(sessions: Sequence[Run]) -> Iterator[str]:
    """Describe each session's own deviations, and then those of the sessions together."""
    for run in sessions:
        yield from _of_one_session(run)
    if any(sided_scales(run) and turned_mask(run).any() for run in sessions):
        names = ", ".join(name or ONE_SCALE for name in sided_scales(sessions[0]))
        yield (
            f"The ends of {names} stand for sides, so swapped trials' ratings are turned round: each is as if its "
            "condition were on the left, or first. `sided` in study.toml decides that."
        )
    yield from _of_scales_that_act_sided(sessions)
    yield from _of_drift(sessions)
    if unconfirmed := sum(map(_count_unconfirmed, sessions)):
        yield f"{unconfirmed} of the ratings were set on the pad, and not confirmed before their window closed."
    for table, place in (("session", "[session] in study.toml"), ("procedure", "[procedure], or its file,")):
        if changed := [run.attrs["run"] for run in sessions if run.study[table] != sessions[0].study[table]]:
            yield f"{place} changed between these runs, first in {changed[0]}. Each run's file has its own."


def _of_scales_that_act_sided(sessions: Sequence[Run]) -> Iterator[str]:
    """Name each scale whose ratings go the other way when the sides are swapped, though it is not taken as sided."""
    if not sessions:
        return
    for name in scales_of(sessions[0]):
        if name not in sided_scales(sessions[0]) and _correlation_between_sides(sessions, name) < _CLEARLY_OPPOSITE_R:
            yield (
                f"The ratings on {name or ONE_SCALE} go the other way when the sides are swapped, and so cancel out. "
                "If its ends stand for the two sides, add sided = true to that scale in study.toml, and fit again."
            )


def _correlation_between_sides(sessions: Sequence[Run], scale: str) -> float:
    """Correlate the conditions' mean ratings on one side with those on the other. It is 0 if too few were on both."""
    straight: defaultdict[str, list[float]] = defaultdict(list)
    turned: defaultdict[str, list[float]] = defaultdict(list)
    for run in sessions:
        trials = run.tables["trials"]
        conditions = rated_conditions(run)
        is_turned = turned_mask(run)
        for row in np.flatnonzero(counted_mask(run) & (trials["scale"] == scale)):
            side = turned if is_turned[row] else straight
            side[conditions[row]].append(trials["rating"][row])
    means = np.array([(fmean(straight[name]), fmean(turned[name])) for name in straight if name in turned])
    if len(means) < _FEWEST_TO_CORRELATE:
        return 0
    return correlation(means[:, 0], means[:, 1]) or 0


def _of_one_session(run: Run) -> Iterator[str]:
    if run.attrs["outcome"] != "done":
        yield f"Run {run.attrs['run']} is incomplete ({run.attrs['outcome']})."
    scale = Scale(**run.study["scale"])
    catch = catch_rating(run)
    is_of_likeness = run.study["lights"] and not sided_scales(run)  # as the scale of [lights] is taken to be
    if is_of_likeness and catch < (scale.low + scale.high) / 2:
        yield f"Run {run.attrs['run']} rated its catch trials, where the lights are alike, only {catch:.3g}."


def _of_drift(sessions: Sequence[Run]) -> Iterator[str]:
    drifted = [run.attrs["run"] for run in sessions if worst_drift(run) > 1]
    if drifted:
        more = f", and of {len(drifted) - 1} more" if len(drifted) > 1 else ""
        yield f"A light measured out of tolerance in the check of {drifted[0]}{more}."


def _count_unconfirmed(run: Run) -> int:
    sources = run.tables["trials"]["source"][counted_mask(run)]
    return int((sources == "pad (unconfirmed)").sum())
