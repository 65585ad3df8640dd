"""A study's own fit, kept as JSON beside the report."""

from ..errors import InputError
from ..records.runfolder import MODEL_FILE
from ..study.folder import Setup
from .fit import Fit, Progress, RatedLights, fit
from .kept import keep
from .pool import pool
from .selection import Selection, select_in_study


def fit_study(setup: Setup, progress: Progress = lambda done, total: None) -> Fit:
    if setup.study.stimuli:
        raise InputError("This study rates samples, and not lights. Use `labctl semantic`, or `labctl.fit_semantic`.")
    return fit_selection(*select_in_study(setup), progress)


def fit_selection(setup: Setup, selection: Selection, progress: Progress = lambda done, total: None) -> Fit:
    sessions = selection.require_sessions()
    study, edges = sessions[0].study, setup.study.analysis.level_edges
    scale = study["scale"]["low"], study["scale"]["high"]
    found = fit(
        RatedLights(
            *pool(sessions),
            scale,
            (edges[0], edges[1]) if edges else None,
            study["lights"]["lux"],
            setup.study.analysis.best,
        ),
        progress,
    )
    found.runs = {run.attrs["run"]: run.attrs["last_event"] for run in sessions}
    found.left_out = selection.left_out
    found.grounds = selection.grounds
    found.notes[:0] = selection.notes
    if found.model:
        found.model = found.model.model_copy(update={"grounds": selection.grounds})
    found.notes[:0] = keep(setup, found.model_dump_json(indent=1), found.model, MODEL_FILE)
    return found
