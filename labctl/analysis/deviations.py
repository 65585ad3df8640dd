"""Where a study's sessions left its plan, in words for the fit and the report."""

from collections.abc import Iterator, Sequence

from ..records.runs import Run
from ..trials.questions import ONE_SCALE, Scale
from .pool import catch_rating, counted_mask, sided_scales, turned_mask, worst_drift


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
    yield from _of_drift(sessions)
    if unconfirmed := sum(map(_count_unconfirmed, sessions)):
        yield f"{unconfirmed} of the ratings were set on the pad, and not confirmed before their window closed."
    if any(run.study["session"] != sessions[0].study["session"] for run in sessions):
        yield "[session] in study.toml changed between these runs. Each run's file has its own."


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
