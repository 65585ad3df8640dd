"""The fit of a study's ratings of lights and of its choices, kept as JSON beside the report."""

from dataclasses import replace

from ..errors import InputError
from ..records.runfolder import MODEL_FILE
from ..study.folder import Setup
from .fit import THURSTONE, FitSettings, ProgressCallback, fit
from .results import Fit
from .selection import Selection, select_in_study
from .study_answers import answers_in, lights_in
from .study_fits import keep_fit


def fit_study(
    setup: Setup,
    progress: ProgressCallback = lambda done, total: None,
    *,
    scale: str | None = None,
    choice_model: str = THURSTONE,
) -> Fit:
    """Read a study's sessions, and fit them."""
    if setup.study.is_semantic:
        raise InputError("This study rates samples, and not lights. Use `labctl semantic`, or `labctl.fit_semantic`.")
    setup, selection = select_in_study(setup)
    return fit_selection(setup, selection, progress, scale=scale, choice_model=choice_model)


def fit_selection(
    setup: Setup,
    selection: Selection,
    progress: ProgressCallback = lambda done, total: None,
    *,
    scale: str | None = None,
    choice_model: str = THURSTONE,
) -> Fit:
    """Fit sessions that have been read already. The fit is kept, unless it is of a part or by another model.

    The spectral models take seconds for each scale, so they are fitted only if there is one, or one is named.
    """
    whole = answers_in(selection)
    answers = whole.only(scale) if scale else whole
    analysis = setup.study.analysis
    edges = analysis.level_edges if answers.scales else None
    settings = FitSettings(choice_model, (edges[0], edges[1]) if edges else None, analysis.best)
    lights = lights_in(selection.sessions) if len(answers.names) == 1 else None
    result = fit(replace(answers, notes=[]), lights, settings, progress)
    result.runs = {run.attrs["run"]: run.attrs["last_event"] for run in selection.sessions}
    if answers.names == whole.names and choice_model == THURSTONE:
        keep_fit(setup, selection, result, MODEL_FILE, lambda: result.model_dump_json(indent=1))
    else:
        result.notes[:0] = answers.notes
    return result
