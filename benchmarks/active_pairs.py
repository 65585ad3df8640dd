"""Active pairs among 60 designed lights, with SIMULATED observers: the error, the intervals, and the time of a step."""

import sys
import time

import numpy as np
import questplus
import truths
from harness import HERE, report

from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.paired.prior import light_features

sys.path.append(str(HERE.parent))
from tests.support.choosers import active_study, by_name, choices_of, own_scores

STUDIES, OBSERVERS, TASTE = 8, 10, 0.3
SHARES_OF_PAIRS = {"pale samples": 0.5, "washes": 0.5, "components": 0.5, "unrelated": 1}
"""By truth. The third is smooth in the spectrum and only partly in colorimetry."""
UNEXPLAINED = 0.02
"""The share of a smooth truth's variance that is each light's own."""


def standardised(values):
    return (values - values.mean()) / values.std()


def true_scores(name, lights, rng):
    """Scores with an SD of 1. The smooth truths are of the spectra, and are not made of the prior's features."""
    noise = rng.normal(size=len(lights[0]))
    if name == "unrelated":
        return standardised(noise)
    smooth = standardised(truths.truth(name, *lights, rng)(*lights))
    return standardised(np.sqrt(1 - UNEXPLAINED) * smooth + np.sqrt(UNEXPLAINED) * noise)


def one_study(name, share_of_pairs, lights, rng, steps_s):
    """The RMSE and the coverage of active pairs' scores, of their plain scores, and of every pair once."""
    truth = true_scores(name, lights, rng)
    scores = own_scores(truth, OBSERVERS, TASTE, rng)
    features = light_features(truths.measured(lights[0], rng))
    pairs = rng.permuted(rng.permutation(np.transpose(np.triu_indices(len(truth), 1))), axis=1)
    complete = fit_choices(choices_of(scores, np.arange(len(pairs)) % OBSERVERS, pairs, rng))
    choices = active_study(features, scores, int(share_of_pairs * len(pairs)), rng, steps_s)
    active = fit_choices(choices, features=features)
    figures = map(by_name, (active.scores, active.plain_scores, complete.scores))
    return [(np.std(score - truth), np.mean((low < truth) & (truth < high))) for score, low, high in figures]


def questplus_step_s():
    """With 71 levels and 6,390 hypotheses."""
    levels = np.linspace(-3.5, 0, 71)
    hypotheses = {
        "threshold": levels,
        "slope": np.linspace(0.5, 15, 30),
        "lower_asymptote": [0.5],
        "lapse_rate": [0, 0.02, 0.04],
    }
    quest = questplus.QuestPlus(
        stim_domain={"intensity": levels},
        param_domain=hypotheses,
        outcome_domain={"response": ["Yes", "No"]},
        func="weibull",
        stim_scale="log10",
    )
    began_s = time.perf_counter()
    for response in ["Yes", "Yes", "Yes", "No"] * 5:
        quest.update(stim=quest.next_stim, outcome={"response": response})
    return (time.perf_counter() - began_s) / 20


def run():
    rng = np.random.default_rng()
    lights = truths.designed(15, int(rng.integers(100, 10**6)))
    steps_s = []
    coverages = []
    for name, share_of_pairs in SHARES_OF_PAIRS.items():
        studies = [one_study(name, share_of_pairs, lights, rng, steps_s) for _ in range(STUDIES)]
        (ours, plain, complete), covered = np.mean(studies, axis=0).T
        coverages.append(covered)
        work = f"SIMULATED, {name}, {share_of_pairs:.0%} of the choices"
        errors = f"RMSE {ours:.2f}, plain {plain:.2f}", f"every pair once {complete:.2f}"
        report(work, *errors, f"{ours / complete:.2f}", "1", ours <= complete)
    with_prior, plain, complete = np.mean(coverages, axis=0)
    for scores, covered in {"scores": with_prior, "plain scores": plain}.items():
        work = f"SIMULATED, active pairs' {scores}"
        report(work, f"cover {covered:.1%}", f"every pair once {complete:.1%}", "", "93-97%", 0.93 <= covered <= 0.97)
    step_s = np.mean(steps_s)
    peer_s = questplus_step_s()
    ours = f"{1e3 * step_s:.2f} ms, at most {1e3 * max(steps_s):.0f}"
    ratio = step_s / peer_s
    report(
        "Choosing a pair of 60 lights", ours, f"questplus {1e3 * peer_s:.0f} ms", f"{ratio:.3f}", "0.1", ratio <= 0.1
    )
