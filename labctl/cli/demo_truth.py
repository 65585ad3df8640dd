"""How near a demo's findings come to the truth that its simulated observers answered by."""

from collections.abc import Iterator, Mapping

import numpy as np
from typing_extensions import TypedDict

from .. import plugins
from ..analysis.adjusted.wording import value_text
from ..analysis.psychometric.results import ThresholdFit
from ..analysis.psychometric.wording import ladder_name, level_texts
from ..analysis.results import Fit
from ..analysis.selection import select_in_study
from ..analysis.study_answers import lights_in
from ..job.simulation import Bench
from ..light.ladder import level_of
from ..study.folder import Setup
from ..trials.questions import CHOICE, ONE_SCALE
from .output import aligned_lines


class Recovery(TypedDict):
    """The conditions' fitted scores against their true ones."""

    r: float
    rms_error: float


def truth_and_lines(setup: Setup, fit: Fit) -> tuple[Mapping[str, object], list[str]]:
    """Give the truth for the study's kind of answer, as JSON and as text."""
    if fit.adjustment:
        settings = true_settings(setup, fit)
        return settings, true_setting_lines(settings)
    if fit.psychometric:
        thresholds = true_thresholds(setup, fit.psychometric)
        return thresholds, true_threshold_lines(thresholds)
    recoveries = compare_with_truth(setup, fit)
    return recoveries, list(recovery_lines(recoveries))


def compare_with_truth(setup: Setup, fit: Fit) -> dict[str, Recovery]:
    """Compare the scores of each question, in a study whose lights are rated alone or chosen between."""
    bench = _bench(setup)
    _, selection = select_in_study(setup)
    lights = lights_in(selection.sessions)
    assert lights is not None
    recoveries = {}
    for key, question in setup.study.questions.items():
        name = key or ONE_SCALE
        scores = fit.scores if name == CHOICE else fit.scales[name].scores
        fitted = np.array(list(scores.values()))
        true = np.array([bench.true_answer(question, lights.spectra[condition]) for condition in scores])
        if name == CHOICE:  # choices show only differences
            true -= true.mean()
        rms_error = np.sqrt(np.mean((fitted - true) ** 2))
        recoveries[name] = Recovery(r=float(np.corrcoef(fitted, true)[0, 1]), rms_error=float(rms_error))
    return recoveries


def recovery_lines(recoveries: dict[str, Recovery]) -> Iterator[str]:
    """Tabulate each question's correlation and error."""
    table = [["question", "r", "RMS error"]]
    table += [[name, f"{each['r']:.2f}", f"{each['rms_error']:.2f}"] for name, each in recoveries.items()]
    yield ""
    yield "The simulated observers answered by a known truth. The conditions' scores agree with it like this:"
    yield from aligned_lines(table, [False, True, True])
    yield ""


def true_settings(setup: Setup, fit: Fit) -> dict[str, float]:
    """Give the true setting on each axis, in a study whose lights are adjusted alone."""
    bench = _bench(setup)
    return {each.axis: bench.true_setting(each.axis) for each in fit.settings}


def true_setting_lines(truths: dict[str, float]) -> list[str]:
    aims = " and ".join(f"{axis} {value_text(value, axis)}" for axis, value in truths.items())
    return ["", f"The simulated observers answered by a known truth: they scatter about {aims}.", ""]


def true_thresholds(setup: Setup, found: ThresholdFit) -> dict[str, float]:
    """Give the true threshold on each ladder."""
    bench = _bench(setup)
    _, selection = select_in_study(setup)
    lights = selection.sessions[0].tables["lights/test"]
    spectra = dict(zip(lights["name"], lights["irradiance"], strict=True))
    truths = {}
    for mean in found.means:
        size = bench.true_threshold(mean.axis, spectra[mean.condition])
        truths[ladder_name(mean)] = level_of(mean.axis, size, like=setup.study.procedure.vary[mean.axis][0])
    return truths


def true_threshold_lines(truths: dict[str, float]) -> list[str]:
    thresholds = " and ".join(level_texts(*truths.values()))
    return ["", f"The simulated observers answered by a known truth: their thresholds scatter about {thresholds}.", ""]


def _bench(setup: Setup) -> Bench:
    bench: Bench = plugins.find("simulators", "bench").load()(setup.rig, setup.folder)
    return bench
