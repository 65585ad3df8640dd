"""Thresholds, with SIMULATED observers: QUEST+'s speed and choices, its error, and the fit's intervals."""

import sys
import time
import warnings

import numpy as np
import psignifit
import questplus
from harness import HERE, report

from labctl_protocols.procedures.quest import Quest, QuestPlus
from labctl_protocols.procedures.staircase import Staircase
from labctl_protocols.procedures.tracks import TrackAnswer

sys.path.append(str(HERE.parent))
from tests.support.detectors import LEVELS, SHAPES, Detector, adaptive_track, constant_track, fitted

TRACKS = 1000
PEER_TRACKS = 3
PEER_FITS = 20
THREE_DOWN_ONE_UP = 0.5 ** (1 / 3)
"""The share correct at which that staircase settles."""


def any_detector(rng):
    """Draw an observer of any of three shapes. The widths are those of Weibull slopes from 1.2 to 5."""
    threshold, width = np.exp(rng.uniform(np.log([0.0007, 0.31]), np.log([0.004, 1.3])))
    return Detector(threshold, width, rng.uniform(0, 0.05), rng.choice(list(SHAPES)))


def quest_steps(rng):
    """Time a step with 71 levels and 6,390 hypotheses. Both get the same answers."""
    log_levels = np.linspace(-3.5, 0, 71)
    spreads = np.geomspace(0.04, 1, 30)
    lapses = np.array([0, 0.02, 0.04])
    ours = QuestPlus(log_levels, log_levels, spreads, lapses)
    ours_s = theirs_s = same = 0
    for _ in range(PEER_TRACKS):
        theirs = questplus.QuestPlus(
            stim_domain={"intensity": log_levels},
            param_domain={"mean": log_levels, "sd": spreads, "lower_asymptote": [0.5], "lapse_rate": lapses},
            outcome_domain={"response": ["Yes", "No"]},
            func="norm_cdf",
            stim_scale="linear",
        )
        detector = Detector(10 ** rng.uniform(-3, -0.5))
        answers = []
        their_levels = []
        began_s = time.process_time()
        for _ in range(40):
            stimulus = theirs.next_stim
            is_correct = rng.random() < detector.chance(10 ** stimulus["intensity"])
            theirs.update(stim=stimulus, outcome={"response": "Yes" if is_correct else "No"})
            their_levels.append(stimulus["intensity"])
            answers.append(TrackAnswer(int(np.abs(log_levels - stimulus["intensity"]).argmin()), is_correct))
        theirs_s += time.process_time() - began_s
        began_s = time.process_time()
        steps = [ours.next_step(answers[:count]) for count in range(40)]
        ours_s += time.process_time() - began_s
        same += np.isclose(log_levels[steps], their_levels).sum()
    count = 40 * PEER_TRACKS
    times = f"{1e3 * ours_s / count:.2f} ms", f"questplus {1e3 * theirs_s / count:.0f} ms"
    report("A QUEST+ step", *times, f"{theirs_s / ours_s:.0f}x", "50x", theirs_s >= 50 * ours_s)
    report("QUEST+'s choices", f"{same} of {count}", "as questplus chose", "", "all", same == count)


def mean_of_reversals(track):
    """Average an even number of reversals, after the two that end the coarse steps, as is usual."""
    visited = np.log(track.level[np.flatnonzero(np.diff(track.level, prepend=0))])
    directions = np.sign(np.diff(visited))
    reversals = visited[1:-1][directions[1:] != directions[:-1]][2:]
    return np.exp(reversals[len(reversals) % 2 :].mean()) if len(reversals) > 1 else track.level[-1]


def least_error(detector, trials):
    """Compute the Cramer-Rao bound in log10 units, for a known shape and every trial at the best level."""
    log_levels = np.log10(detector.threshold) + np.linspace(-1, 1, 401)
    chance = detector.chance(10**log_levels)
    information = np.gradient(chance, log_levels) ** 2 / (chance * (1 - chance))
    return (trials * information.max()) ** -0.5


def rmse(ratios):
    return np.sqrt(np.mean(np.log10(ratios) ** 2))


def coverage_and_error(name, tracks, detectors, is_of_ladders):
    """Report the intervals' coverage, and return the RMSE. A track with no threshold is counted apart."""
    fits = [fitted(track, 0.5, is_of_ladders) for track in tracks]
    found = [(fit, each.threshold) for fit, each in zip(fits, detectors, strict=True) if not fit.problem]
    covered = np.mean([fit.low < truth < fit.high for fit, truth in found])
    work = f"SIMULATED, {name}, {'a study' if is_of_ladders else 'a table'}"
    without = f"{TRACKS - len(found)} of {TRACKS} give none"
    report(work, f"cover {covered:.1%}", without, "", "93-97%", 0.93 <= covered <= 0.97)
    return rmse([fit.threshold / truth for fit, truth in found])


def errors_and_intervals(rng):
    """Play each design with the same observers, and hold each estimate against the point that it aims at."""
    detectors = [any_detector(rng) for _ in range(TRACKS)]
    quests = [adaptive_track(Quest, each, 40, rng) for each in detectors]
    staircases = [adaptive_track(Staircase, each, 70, rng) for each in detectors]
    constants = [constant_track(each, LEVELS[::3], 20, rng) for each in detectors]
    for is_of_ladders in (False, True):  # the errors that are kept are a study's
        ours = coverage_and_error("QUEST+, 40 trials", quests, detectors, is_of_ladders)
        by_fit = coverage_and_error("3-down 1-up, 70 trials", staircases, detectors, is_of_ladders)
        coverage_and_error("constant stimuli, 7 x 20", constants, detectors, is_of_ladders)
    aims = [each.level_at(THREE_DOWN_ONE_UP) for each in detectors]
    by_reversals = rmse(np.divide([mean_of_reversals(track) for track in staircases], aims))
    for estimate, theirs in {"reversals": by_reversals, "our fit": by_fit}.items():
        figures = f"RMSE {ours:.3f} log10", f"70, by {estimate} {theirs:.3f}", f"{ours / theirs:.2f}"
        report("SIMULATED, QUEST+ in 40 against 3-down 1-up", *figures, "1", ours <= theirs)
    bound = np.sqrt(np.mean([least_error(each, 40) ** 2 for each in detectors]))
    print(f"  No unbiased estimate from 40 trials can have an RMSE under {bound:.3f}.")


def beside_psignifit(rng):
    """Compare its posterior's mode with our median, in half-widths of its interval."""
    gaps = []
    ours_s = theirs_s = 0
    for _ in range(PEER_FITS):
        track = constant_track(any_detector(rng), LEVELS[::3], 40, rng)
        began_s = time.process_time()
        ours = fitted(track, is_of_ladders=False)
        ours_s += time.process_time() - began_s
        began_s = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            data = np.column_stack([np.log(track.level), track.correct, track.total])
            theirs = psignifit.psignifit(data, experiment_type="2AFC", verbose=False)
        theirs_s += time.process_time() - began_s
        half_width = np.ptp(theirs.confidence_intervals["threshold"]["0.95"]) / 2
        gaps.append(abs(np.log(ours.threshold) - theirs.parameter_estimate["threshold"]) / half_width)
    figures = f"gap {np.mean(gaps):.2f}, at most {max(gaps):.2f}", "psignifit's half-width 1"
    report("SIMULATED, thresholds beside psignifit's", *figures, f"{theirs_s / ours_s:.0f}x", "0.5", max(gaps) <= 0.5)


def run():
    rng = np.random.default_rng()
    quest_steps(rng)
    errors_and_intervals(rng)
    beside_psignifit(rng)
