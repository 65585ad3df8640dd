"""Scales from SIMULATED choices: how often intervals hold, and the time of a fit beside choix and statsmodels."""

import sys
import tempfile
import time
from pathlib import Path

import choix
import numpy as np
import pandas as pd
from demo import measure
from harness import HERE, report
from scipy.special import ndtr
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from labctl.analysis.paired.fit import fit_choices

sys.path.append(str(HERE.parent))
from tests.support.choosers import all_pairs, by_name, centred_truth, own_scores, random_pairs

STUDIES, POPULATION = 1000, 2000
PANELS = [(5, 8, 2, False), (5, 8, 2, True), (5, 20, 1, False), (10, 8, 2, False), (30, 8, 2, False), (30, 8, 2, True)]
"""The observers, the conditions, the repeats of every pair, and whether tastes lie along one line."""
TASTE, BIAS = 0.6, 0.2
CHOICES, TARGET_S = 30_000, 5
SIZES = [(60, 50), (60, 1000), (500, 50), (500, 1000)]


def probit_glm(first, second, chose_first):
    identity = np.eye(max(first.max(), second.max()) + 1)
    design = identity[first] - identity[second]
    design[:, -1] = 1  # the side bias, in place of the last score
    return GLM(chose_first.astype(float), design, families.Binomial(families.links.Probit()))


def scale_of_population(scores):
    """The scale that statsmodels fits to the shares of everyone's choices, with each pair shown both ways round."""
    conditions = scores.shape[1]
    first, second = np.nonzero(1 - np.eye(conditions))
    shares = ndtr(scores[:, first] - scores[:, second] + BIAS).mean(axis=0)
    fitted = probit_glm(first, second, shares).fit().params
    return centring(conditions) @ fitted


def centring(conditions):
    """From the GLM's parameters to scores with a mean of 0."""
    return (np.eye(conditions) - 1 / conditions) * (np.arange(conditions) < conditions - 1)


def one_study(observers, conditions, repeats, shared_axis, rng):
    """The share of intervals that hold the truth, for labctl and for a probit GLM that ignores the observers."""
    population = own_scores(centred_truth(conditions, rng), POPULATION, TASTE, rng, shared_axis)
    truth = scale_of_population(population)
    choices = all_pairs(population[:observers], rng, repeats, BIAS)
    _, low, high = by_name(fit_choices(choices).scores)
    theirs = probit_glm(choices.first, choices.second, choices.chose_first).fit()
    their_low, their_high = theirs.t_test(centring(conditions)).conf_int().T
    return np.mean((low < truth) & (truth < high)), np.mean((their_low < truth) & (truth < their_high))


def coverage(rng):
    for observers, conditions, repeats, shared_axis in PANELS:
        studies = [one_study(observers, conditions, repeats, shared_axis, rng) for _ in range(STUDIES)]
        ours, theirs = np.mean(studies, axis=0)
        work = f"SIMULATED, {observers} observers, {conditions} lights{', one axis' if shared_axis else ''}"
        report(work, f"cover {ours:.1%}", f"probit GLM {theirs:.1%}", "", "93-97%", 0.93 <= ours <= 0.97)


def seconds(function, *arguments, **options):
    began_s = time.process_time()
    function(*arguments, **options)
    return time.process_time() - began_s


def speed(conditions, observers, rng):
    choices = random_pairs(own_scores(centred_truth(conditions, rng), observers, TASTE, rng), CHOICES, rng, BIAS)
    work = f"{CHOICES:,} choices, {conditions} lights, {observers} observers"
    ours_s = seconds(fit_choices, choices)
    glm = probit_glm(choices.first, choices.second, choices.chose_first)
    peers_s = {
        "choix, no intervals": seconds(choix.ilsr_pairwise, conditions, np.c_[choices.winner, choices.loser].tolist()),
        "statsmodels": seconds(glm.fit, cov_type="cluster", cov_kwds={"groups": choices.observer}),
    }
    for peer, peer_s in peers_s.items():
        report(work, f"{ours_s:.2f} s", f"{peer} {peer_s:.2f} s", f"{ours_s / peer_s:.2f}", "3x", ours_s < 3 * peer_s)

    names = np.array(choices.conditions)
    columns = {"first": names[choices.first], "second": names[choices.second], "chosen": names[choices.winner]}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "choices.csv"
        pd.DataFrame({"observer": choices.observer, **columns, "simulated": True}).to_csv(file, index=False)
        command_s, command_mb = measure("-m", "labctl", "fit", "--choices", str(file), "--json")
    report(
        work, f"{command_s:.1f} s, {command_mb:.0f} MB", "the whole command", "", f"{TARGET_S} s", command_s < TARGET_S
    )


def run():
    rng = np.random.default_rng()
    coverage(rng)
    for conditions, observers in SIZES:
        speed(conditions, observers, rng)
