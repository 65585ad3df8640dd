"""Puts a report together, from a study or from a fit of anyone's tables: findings, results, methods, and the rest."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..analysis.results import Fit
from ..analysis.selection import Selection, select_in_study
from ..analysis.semantic import study as of_samples
from ..analysis.semantic.fit import SemanticFit
from ..analysis.study import fit_selection
from ..analysis.tables.trial_rows import flattened
from ..errors import InputError
from ..files import is_writable
from ..light.metrics import metrics
from ..records.columns import rows_of
from ..records.ledger_file import LedgerFile
from ..records.revisions import Withdrawn
from ..records.runfolder import REPORT_FILE, REPORT_PARTS_FOLDER, output_path
from ..spectrum import GRID_NM
from ..study.folder import Setup
from . import (
    canvas,
    choices,
    conduct,
    lights,
    ratings,
    semantic,
    session_methods,
    settings,
    spectral,
    stimulus_methods,
    thresholds,
    vectors,
)
from . import wording as say
from .builder import Page
from .document import parts_beside
from .lights import LightRecords, TunedLights

_KINDS_OF_ANSWER = (thresholds, choices, ratings, settings, spectral)
"""Each has `add(page, fit)`, which adds nothing to a fit without such answers, and `PARTS`, the names of its files."""
_PARTS = {"shown-samples"}.union(*(each.PARTS for each in (*_KINDS_OF_ANSWER, semantic, conduct, lights)))


def write_report(setup: Setup, path: Path | None = None, *, pdf: bool = False) -> tuple[Path, Fit | SemanticFit | None]:
    """Write as much as there is: the answers, the tuned lights, the calibration and sweeps. `path` is a new file."""
    setup, selection = select_in_study(setup)
    path, parts = (path, parts_beside(path)) if path else _usual_place(setup)
    lighting = LightRecords.of(setup, selection)
    if not selection.sessions and lighting.is_empty:
        raise InputError(
            "\n".join(["There is nothing to report yet. `labctl check` names the next step.", *selection.notes])
        )
    fit = _fit_of(setup, selection)
    page = Page(setup.study.name, selection.simulated, pdf)
    with canvas.style():
        _add_results(page, fit, selection, lighting.tuned)
        _add_methods(page, _methods_of_study(selection, lighting.tuned, _count_withdrawn(setup)))
        if fit:
            conduct.add(page, selection.sessions, _warnings_of(fit))
        lighting.add(page, _only_scores(fit))
    for first in selection.sessions[:1]:
        page.add_rows("shown-samples", rows_of(flattened(first.tables.get("shown_samples", {}))))
    page.write(path, parts, _PARTS)
    return path, fit


def write_fit_report(fit: Fit | SemanticFit, path: Path, *, pdf: bool = False) -> None:
    """Write the report of a fit that has no study."""
    parts = parts_beside(path)
    page = Page(path.stem, fit.simulated, pdf)
    with canvas.style():
        _add_fit(page, fit)
        if isinstance(fit, Fit):
            _add_methods(page, {"Data": _methods_of_tables(fit)})
            for found in list(fit.spectral.values())[:1]:
                assert found.material
                vectors.add(page, found.material.conditions, found.material.spectra)
    page.write(path, parts, _PARTS)


def _usual_place(setup: Setup) -> tuple[Path, Path]:
    """Give the report's path and its parts' folder. For a read-only study they are in a new temporary folder."""
    path = output_path(setup, REPORT_FILE)
    parts = output_path(setup, REPORT_PARTS_FOLDER)
    if is_writable(path.parent):
        return path, parts
    scratch = Path(tempfile.mkdtemp(prefix="labctl-report-"))
    return scratch / path.name, scratch / parts.name


def _count_withdrawn(setup: Setup) -> int:
    return sum(entry.stamp.simulated == setup.rig.simulated for entry in LedgerFile(setup.folder).all(Withdrawn))


def _fit_of(setup: Setup, selection: Selection) -> Fit | SemanticFit | None:
    if not selection.sessions:
        return None
    return (of_samples.fit_selection if setup.study.is_semantic else fit_selection)(setup, selection)


def _only_scores(fit: Fit | SemanticFit | None) -> dict[str, float]:
    """Give each condition's score, if the study asks one question that has scores."""
    if isinstance(fit, Fit) and len(fit.answers.names) == 1 and (fit.scales or fit.choices):
        return fit.scores
    return {}


def _add_results(page: Page, fit: Fit | SemanticFit | None, selection: Selection, tuned: TunedLights | None) -> None:
    """Add a study's results, or say why it has none."""
    if fit:
        _add_fit(page, fit)
    elif tuned or selection.left_out:
        reason = "every session is left out" if selection.left_out else "no observer has answered"
        page.findings.append(f"No rating of these conditions counts yet: {reason}.")
        page.warnings += selection.notes
    if tuned:
        tuned.add_findings(page)


def _add_fit(page: Page, fit: Fit | SemanticFit) -> None:
    page.warnings += _warnings_of(fit)
    if isinstance(fit, SemanticFit):
        semantic.add(page, fit)
        return
    if fit.observers:
        page.headline.append((f"{fit.observers:,}", "observer" if fit.observers == 1 else "observers"))
    for kind in _KINDS_OF_ANSWER:
        kind.add(page, fit)


def _warnings_of(fit: Fit | SemanticFit) -> list[str]:
    """Give a fit's notes, but for why it has no spectral model. Few studies want one, and its own section says so."""
    unmodelled = [each for each in fit.spectral.values() if not each.models] if isinstance(fit, Fit) else []
    return [note for note in fit.notes if not any(note in each.notes for each in unmodelled)]


def _add_methods(page: Page, sentences: dict[str, Iterable[str]]) -> None:
    """Add a paragraph under each title, and last those on the statistics."""
    methods = {title: [" ".join(each)] for title, each in sentences.items()}
    if methods:
        page.add_section("methods.html", methods=methods | {"Analysis": page.statistics})


def _methods_of_study(selection: Selection, tuned: TunedLights | None, withdrawn: int) -> dict[str, Iterable[str]]:
    """Gather the sentences of each paragraph that the study has records for, by title."""
    sessions = selection.sessions
    methods: dict[str, Iterable[str]] = {}
    if tuned:
        methods["Lights"] = stimulus_methods.of_lights(tuned)
    if not sessions:
        return methods
    if tuned:
        methods["Viewing"] = stimulus_methods.of_showing(tuned)
    else:
        methods["Samples"] = stimulus_methods.of_samples(sessions)
    return methods | {
        "Observers": session_methods.of_observers(selection, withdrawn),
        "Procedure": session_methods.of_procedure(sessions),
        "Questions": session_methods.of_questions(sessions),
    }


def _methods_of_tables(fit: Fit) -> Iterator[str]:
    """Say what the tables hold. They do not tell how it was collected."""
    observers = say.counted(fit.observers, "observer") if fit.observers else "Observers"
    conditions = say.counted(len(fit.answers.conditions), "light" if fit.spectral else "condition")
    if fit.scales:
        count = say.counted(sum(scale.trials for scale in fit.scales.values()), "rating")
        first, *others = fit.answers.scales.values()
        scales = say.counted(len(fit.scales), "scale")
        if first.ends and not others:
            scales = "a scale from {:g} to {:g}".format(*first.ends)
        yield f"{observers} gave {count} of {conditions}, on {scales}."
    if fit.choices:
        yield f"{observers} made {say.counted(fit.choices.choices, 'choice')} between pairs of {conditions}."
    if fit.psychometric:
        yield f"{observers} gave {say.counted(fit.psychometric.trials, 'answer')} on {conditions}."
    if fit.factors:
        yield f"The conditions differed in {stimulus_methods.factors_text(list(fit.levels.values()))}."
    for found in list(fit.spectral.values())[:1]:
        assert found.material
        each = metrics(GRID_NM, found.material.spectra, None)
        yield f"The lights' CCT was {say.span(each.cct_k)} K, TM-30 Rf {say.span(each.rf)} and Rg {say.span(each.rg)}."
