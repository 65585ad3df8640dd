"""Where a study's sessions left its plan, in words for the fit and the report."""

from collections.abc import Collection, Iterator, Sequence

from ..records.runfolder import same_observer
from ..records.runs import Run
from ..study.folder import Setup
from .pool import answered, catch_rating, worst_drift


def deviations(setup: Setup, sessions: Sequence[Run], left_out: Collection[str]) -> Iterator[str]:
    mid_scale = (sessions[0].study["scale"]["low"] + sessions[0].study["scale"]["high"]) / 2
    for observer in setup.study.analysis.exclude:
        if any(same_observer(run.partition("session-")[2], observer) for run in left_out):
            yield f"Observer {observer} is excluded, by [analysis] in study.toml."
        else:
            yield f"[analysis] in study.toml excludes {observer}, who has no ratings. Check that ID."
    for run in sessions:
        if run.attrs["outcome"] != "done":
            yield f"Run {run.attrs['run']} is incomplete ({run.attrs['outcome']})."
        if (catch := catch_rating(run)) < mid_scale:
            yield f"Run {run.attrs['run']} rated its catch trials, where the lights are alike, only {catch:.3g}."
    if drifted := [run.attrs["run"] for run in sessions if worst_drift(run) > 1]:
        more = f", and of {len(drifted) - 1} more" * (len(drifted) > 1)
        yield f"A light measured out of tolerance in the check of {drifted[0]}{more}."
    if count := sum((run.tables["trials"]["source"][answered(run)] == "pad (unconfirmed)").sum() for run in sessions):
        yield f"{count} of the ratings were set on the pad, and not confirmed before their window closed."
    if any(run.study["session"] != sessions[0].study["session"] for run in sessions):
        yield "[session] in study.toml changed between these runs. Each run's file has its own."
