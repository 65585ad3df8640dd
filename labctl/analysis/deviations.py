"""Where a study's sessions left its plan, in words for the fit and the report."""

from collections.abc import Iterator, Sequence

from ..records.runs import Run
from ..trials.questions import Scale
from .pool import catch_rating, counted_mask, sided_scales, worst_drift


def deviations(sessions: Sequence[Run]) -> Iterator[str]:
    """Describe each session's own deviations, and then those of the sessions together."""
    for run in sessions:
        yield from _of_one_session(run)
    if any(sided_scales(run) and run.tables["trials"]["swapped"].any() for run in sessions):
        yield "The scale's ends stand for sides, so swapped trials' ratings are turned round (`sided` in [analysis])."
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
    if catch < (scale.low + scale.high) / 2 and not sided_scales(run):
        yield f"Run {run.attrs['run']} rated its catch trials, where the lights are alike, only {catch:.3g}."


def _of_drift(sessions: Sequence[Run]) -> Iterator[str]:
    drifted = [run.attrs["run"] for run in sessions if worst_drift(run) > 1]
    if drifted:
        more = f", and of {len(drifted) - 1} more" if len(drifted) > 1 else ""
        yield f"A light measured out of tolerance in the check of {drifted[0]}{more}."


def _count_unconfirmed(run: Run) -> int:
    sources = run.tables["trials"]["source"][counted_mask(run)]
    return int((sources == "pad (unconfirmed)").sum())
