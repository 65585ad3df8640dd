"""SIMULATED observers of thresholds, whose psychometric functions are known, and tracks of their answers."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from labctl.analysis.psychometric.fit import fit_thresholds
from labctl.analysis.psychometric.trials import ThresholdTrials, Track
from labctl.trials import Experiment, Outcome
from labctl.trials.procedure import Ladder

LEVELS = np.geomspace(0.0003, 0.01, 20)
SHAPES = {"normal": stats.norm, "logistic": stats.logistic, "weibull": stats.gumbel_l}
"""Each over the logarithm of the level."""


@dataclass
class Detector:
    """`width` is the natural log of the ratio between the levels at three quarters and a quarter of the way up."""

    threshold: float
    width: float = 0.6
    lapse: float = 0.02
    shape: str = "normal"
    guess: float = 0.5

    def __post_init__(self):
        quarter, self._median, three_quarters = SHAPES[self.shape].ppf([0.25, 0.5, 0.75])
        self._scale = self.width / (three_quarters - quarter)

    def chance(self, levels):
        rise = SHAPES[self.shape].cdf(np.log(levels / self.threshold) / self._scale + self._median)
        return self.guess + (1 - self.guess - self.lapse) * rise

    def level_at(self, chance):
        rise = (chance - self.guess) / (1 - self.guess - self.lapse)
        return self.threshold * np.exp((SHAPES[self.shape].ppf(rise) - self._median) * self._scale)


def ladder_of(condition="A", axis="u_prime", levels=LEVELS):
    return Ladder(condition, axis, tuple(f"{condition} {axis} {step}" for step in range(len(levels))), tuple(levels))


def experiment_on(*ladders, trials=None, seed=1, **options):
    return Experiment(
        conditions={ladder.condition: {} for ladder in ladders},
        against="standard",
        is_choice=True,
        trials=trials,
        options=options,
        swapped=frozenset(),
        seed=seed,
        ladders=ladders,
    )


def outcome_of(trial, is_correct):
    return Outcome(trial.condition, trial.against, trial.swapped, {}, trial.condition if is_correct else trial.against)


def adaptive_track(procedure, detector, trials, rng, **options):
    """Play one ladder to its end."""
    ladder = ladder_of()
    chances = detector.chance(LEVELS)
    chooser = procedure(experiment_on(ladder, trials=trials, **options), rng)
    history = []
    while trial := chooser.next(history):
        history.append(outcome_of(trial, rng.random() < chances[ladder.lights.index(trial.condition)]))
    levels = LEVELS[[ladder.lights.index(each.condition) for each in history]]
    correct = np.array([each.chosen == each.condition for each in history], float)
    return Track("S01", "A", "u_prime", levels, correct, np.ones(trials))


def constant_track(detector, levels, each, rng):
    correct = rng.binomial(each, detector.chance(levels))
    return Track("S01", "A", "u_prime", levels, correct.astype(float), np.full(len(levels), float(each)))


def fitted(track, guess=0.5, is_of_ladders=True):
    return fit_thresholds(ThresholdTrials([track], guess, True, is_of_ladders)).thresholds[0]
