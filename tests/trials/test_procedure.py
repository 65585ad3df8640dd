from collections import Counter
from itertools import combinations

import pytest

from labctl.trials import Experiment


@pytest.mark.parametrize("count", [2, 3, 4, 7, 12])
def test_every_pair_comes_once_and_each_light_is_on_either_side_equally_often(count):
    names = [f"L{number:02}" for number in range(count)]
    trials = Experiment({name: {} for name in names}, "each_other", swapped=frozenset()).every_trial()
    assert sorted((trial.condition, trial.against) for trial in trials) == list(combinations(names, 2))
    on_the_left = Counter(trial.against if trial.swapped else trial.condition for trial in trials)
    assert all(abs(2 * on_the_left[name] - (count - 1)) <= 1 for name in names)
    for end in range(len(trials)):
        seen = Counter(name for trial in trials[:end] for name in (trial.condition, trial.against))
        assert max(seen[name] for name in names) - min(seen[name] for name in names) <= 2
