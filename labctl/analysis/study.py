"""A study's own fit, kept as JSON beside the report."""

from collections.abc import Sequence

from ..errors import InputError
from ..files import replacing
from ..records.runfolder import FIT_FILE, MODEL_FILE, output_path
from ..records.runs import Run
from ..study.folder import Setup
from .deviations import deviations
from .fit import Fit, Material, Progress, fit
from .pool import pool, sessions_to_analyse


def fit_study(setup: Setup, progress: Progress = lambda done, total: None) -> Fit:
    if setup.study.stimuli:
        raise InputError("This study rates samples, and not lights. Use `labctl semantic`, or `labctl.fit_semantic`.")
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
    found.notes[:0] = deviations(setup, sessions, left_out)
    with replacing(output_path(setup, FIT_FILE)) as draft:
        draft.write_text(found.model_dump_json(indent=1), encoding="utf-8")
    if found.model:
        found.model.save(output_path(setup, MODEL_FILE))
    else:
        output_path(setup, MODEL_FILE).unlink(missing_ok=True)
    return found
