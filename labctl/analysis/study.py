"""The fit of a study of lights, kept as JSON beside the report."""

from ..errors import InputError
from ..records.runfolder import MODEL_FILE
from ..study.folder import Setup
from .fit import Fit, ProgressCallback, RatedLights, fit
from .pool import pool
from .selection import Selection, select_in_study
from .study_fits import keep_fit


def fit_study(setup: Setup, progress: ProgressCallback = lambda done, total: None) -> Fit:
    """Read a study's sessions, fit them, and keep the fit."""
    if setup.study.stimuli:
        raise InputError("This study rates samples, and not lights. Use `labctl semantic`, or `labctl.fit_semantic`.")
    setup, selection = select_in_study(setup)
    return fit_selection(setup, selection, progress)


def fit_selection(setup: Setup, selection: Selection, progress: ProgressCallback = lambda done, total: None) -> Fit:
    """Fit sessions that have been read already, and keep the fit."""
    sessions = selection.require_sessions()
    as_run = sessions[0].study
    edges = setup.study.analysis.level_edges
    pooled = pool(sessions)
    material = RatedLights(
        ratings=pooled.ratings,
        spectra=pooled.spectra,
        scale=(as_run["scale"]["low"], as_run["scale"]["high"]),
        level_edges=(edges[0], edges[1]) if edges else None,
        lux=as_run["lights"]["lux"],
        best=setup.study.analysis.best,
    )
    result = fit(material, progress)
    result.runs = {run.attrs["run"]: run.attrs["last_event"] for run in sessions}
    keep_fit(setup, selection, result, MODEL_FILE, lambda: result.model_dump_json(indent=1))
    return result
