"""The procedure "quest": QUEST+ (Watson 2017), which shows the level whose answer is expected to tell most."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import entr, ndtr

from labctl.analysis.psychometric.trials import TWO_WAY_GUESS
from labctl.spectrum import Floats
from labctl.trials.procedure import Ladder

from ..settings import QuestSettings
from .tracks import InterleavedTracks, TrackAnswer

_THRESHOLDS = 61
_SPREAD_AT_SLOPE_1 = 1.166
"""The SD of the normal whose quartiles are as far apart as those of a Weibull function with a beta of 1."""
_LEAST_CHANCE = 1e-300
"""With no lapses, a wrong answer at an easy level would otherwise rule out every function."""


class Quest(InterleavedTracks):
    """A track's threshold may be anywhere on its ladder, with equal probability on a logarithmic axis."""

    def next_step(self, ladder: Ladder, answers: Sequence[TrackAnswer]) -> int:
        settings = QuestSettings(**self.experiment.options)
        return _chooser(ladder.levels, tuple(settings.slopes), tuple(settings.lapses)).next_step(answers)


class QuestPlus:
    """The chance of a right answer at each level under each function, tabulated once.

    The functions are those of the fit: cumulative normals. Weibull functions would draw the trials to easier levels,
    which tell less about the half-way point.
    """

    def __init__(self, positions: Floats, middles: Floats, spreads: Floats, lapses: Floats) -> None:
        middle, spread, lapse = (grid.ravel() for grid in np.meshgrid(middles, spreads, lapses))
        unseen = ndtr((middle - positions[:, None]) / spread)
        wrong = np.maximum(lapse + (1 - TWO_WAY_GUESS - lapse) * unseen, _LEAST_CHANCE)
        self._wrong = wrong
        self._entropy = _entropy(wrong)
        self._log_chance = np.log([wrong, 1 - wrong])

    def next_step(self, answers: Sequence[TrackAnswer]) -> int:
        """Choose the level that leaves the least expected entropy.

        That is the one whose answer shares most information with the function: the entropy of the answer, less its
        mean entropy under each function. Each is one product of a table with the posterior.
        """
        log_posterior = np.zeros(self._wrong.shape[1])
        for answer in answers:
            log_posterior += self._log_chance[int(answer.is_correct), answer.step]
        posterior = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        return int(np.argmax(_entropy(self._wrong @ posterior) - self._entropy @ posterior))


def _entropy(chance: Floats) -> Floats:
    return np.asarray(entr(chance) + entr(1 - chance))


@lru_cache(8)
def _chooser(levels: tuple[float, ...], slopes: tuple[float, ...], lapses: tuple[float, ...]) -> QuestPlus:
    """Tabulate a ladder once, since the procedure is made anew for each trial."""
    positions = np.log(levels)
    middles = np.linspace(positions[0], positions[-1], _THRESHOLDS)
    return QuestPlus(positions, middles, _SPREAD_AT_SLOPE_1 / np.array(slopes), np.array(lapses))
