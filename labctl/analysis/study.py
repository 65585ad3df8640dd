"""A study's own fit, kept as JSON beside the report."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ..files import replacing
from ..records.runfolder import FIT_FILE, MODEL_FILE, output_path, same_observer
from ..records.runs import Run
from ..study.folder import Setup
from .fit import Fit, Material, Progress, fit
from .pool import answered, catch_rating, pool, sessions_to_analyse, worst_drift


def fit_study(setup: Setup, progress: Progress = lambda done, total: None) -> Fit:
    return fit_sessions(setup, *sessions_to_analyse(setup), progress)


def fit_sessions(
    setup: Setup, sessions: Sequence[Run], left_out: dict[str, str], progress: Progress = lambda done, total: None
) -> Fit:
    study, edges = sessions[0].study, setup.study.analysis.level_edges
    scale = study["scale"]["low"], study["scale"]["high"]
    found = fit(
        Material(
            *pool(sessions),
            scale,
            (edges[0], edges[1]) if edges else None,
            study["lights"]["lux"],
            setup.study.analysis.best,
        ),
        progress,
    )
    found.runs, found.left_out = {run.attrs["run"]: run.attrs["last_event"] for run in sessions}, left_out
    found.notes[:0] = _deviations(sessions, setup.study.analysis.exclude, left_out, float(np.mean(scale)))
    with replacing(output_path(setup, FIT_FILE)) as draft:
        draft.write_text(found.model_dump_json(indent=1), encoding="utf-8")
    if found.model:
        found.model.save(output_path(setup, MODEL_FILE))
    else:
        output_path(setup, MODEL_FILE).unlink(missing_ok=True)
    return found


def _deviations(
    sessions: Sequence[Run], excluded: Collection[str], left_out: Collection[str], mid_scale: float
) -> Iterator[str]:
    for observer in excluded:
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
        yield f"A light measured out of tolerance in the check of {len(drifted)} of the sessions, {drifted[0]} first."
    if count := sum((run.tables["trials"]["source"][answered(run)] == "pad (unconfirmed)").sum() for run in sessions):
        yield f"{count} of the ratings were set on the pad, and not confirmed before their window closed."
    if any(run.study["session"] != sessions[0].study["session"] for run in sessions):
        yield "[session] in study.toml changed between these runs. Each run's file has its own."
