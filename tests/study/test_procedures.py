import re
from collections import Counter

import pytest

from labctl.errors import InputError
from labctl.records.showing import lights_in_order
from labctl.study.steps import SCORED
from tests.support.experiments import CHOICE, GRID, SCALES, steps_for_each, study_from

OWN = '[procedure]\nkind = "own.py"\n'
IMPORTS = "import random; from labctl.trials import Procedure, Trial\n"


def left_and_right(step):
    return (step.against, step.condition) if step.swapped else (step.condition, step.against)


def test_two_observers_see_each_pair_once_each_way_round_with_null_trials_and_turned_repeats(tmp_path):
    everyone = steps_for_each(study_from(tmp_path, GRID + CHOICE), 2)
    firsts = [left_and_right(step) for steps in everyone for step in steps if step.kind == "trial"]
    assert len(firsts) == len(set(firsts)) == 6 * 5
    for steps in everyone:
        assert [step.condition == step.against for step in steps if step.kind == "catch"] == [True, True]
        own = [left_and_right(step) for step in steps if step.kind == "trial"]
        assert [left_and_right(step)[::-1] in own for step in steps if step.kind == "repeat"] == [True, True]


@pytest.mark.parametrize("trials", [4, 10, 40])
def test_a_number_of_trials_is_shared_out_evenly_over_the_observers(tmp_path, trials):
    everyone = steps_for_each(study_from(tmp_path, GRID + CHOICE + f"[procedure]\ntrials = {trials}\n"), 30)
    shown = Counter(left_and_right(step) for steps in everyone for step in steps if step.kind in SCORED)
    assert list(shown.values()) == [trials] * 30  # 30 observers, and 30 ordered pairs


def test_in_an_incomplete_block_an_observer_compares_every_pair_of_their_lights(tmp_path):
    text = GRID + CHOICE + "[session]\nconditions_each = 4\nanchors = 1\n"
    for steps in steps_for_each(study_from(tmp_path, text), 5):
        pairs = {frozenset(left_and_right(step)) for step in steps if step.kind == "trial"}
        assert (len(pairs), len(frozenset.union(*pairs))) == (6, 4)


def test_each_light_is_shown_once_for_all_its_scales_and_a_break_counts_lights(tmp_path):
    (steps,) = steps_for_each(study_from(tmp_path, GRID + SCALES + "[session]\nblock_size = 3\n"), 1)
    showings = Counter((step.showing, step.condition) for step in steps if step.trial)
    assert list(showings.values()) == [2] * (2 + 6 + 2)  # practice, conditions and repeats
    assert sum(step.kind == "break" for step in steps) == 2


def test_a_labs_own_list_gets_practice_null_trials_breaks_and_balanced_sides(tmp_path):
    (tmp_path / "own.py").write_text(
        IMPORTS
        + "class Neighbours(Procedure):\n"
        + "    def schedule(self):\n"
        + "        names = list(self.experiment.conditions)\n"
        + "        wait_s = self.experiment.options['wait_s']\n"
        + "        return [Trial(a, b, break_before_s=wait_s) for a, b in zip(names, names[2:])]\n"
    )
    (steps,) = steps_for_each(study_from(tmp_path, GRID + CHOICE + OWN + "options = {wait_s = 7}\n"), 1)
    assert Counter(step.kind for step in steps) == {"adaptation": 1, "practice": 2, "trial": 4, "catch": 2, "break": 4}
    assert sum(step.swapped for step in steps if step.kind == "trial") == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def next(self, history:", "own.py, line 3: "),
        ("def next(self, history): return history[0]", "own.py, line 3: IndexError"),
        ("def next(self, history): raise SystemExit", "own.py, line 3: SystemExit"),
        ("def next(self, history): return '2850K-50lx'", "is not a labctl.trials.Trial"),
        ("def next(self, history): return Trial('2850K-50lx')", "Name two"),
        ("def next(self, history): return Trial('2850K-50lx', 'blue')", "unknown condition 'blue'"),
        ("def next(self, history): return Trial('2850K-50lx', '4000K-50lx')", "has not ended after 5,000 trials"),
        ("def next(self, history): return Trial(*random.sample([*self.experiment.conditions], 2))", "two"),
        ("pass", "gives no trial"),
    ],
)
def test_a_fault_in_a_labs_own_procedure_is_found_before_a_session(tmp_path, body, message):
    (tmp_path / "own.py").write_text(f"{IMPORTS}class Own(Procedure):\n    {body}\n")
    study = study_from(tmp_path, GRID + CHOICE + OWN)  # reading a study runs none of its code
    with pytest.raises(InputError, match=re.escape(message)):
        steps_for_each(study, 1)


@pytest.mark.parametrize("exhibits", [2, 3, 4])
def test_observers_who_each_see_one_exhibit_share_out_its_pairs_and_sides(tmp_path, exhibits):
    text = "[conditions]\ncct_k = [3000, 4000, 5000, 6000]\nlux = 50\n" + CHOICE
    text += "[procedure]\ntrials = 3\n[session]\nexhibits_each = 1\n"
    text += "".join(f'[[exhibits]]\nname = "e{number}"\nmax_lux = 75\n' for number in range(exhibits))
    everyone = steps_for_each(study_from(tmp_path, text), 4 * exhibits)
    shown = Counter((step.exhibit, left_and_right(step)) for steps in everyone for step in steps if step.kind in SCORED)
    assert list(shown.values()) == [1] * (exhibits * 4 * 3)


@pytest.mark.parametrize(("exhibits", "trials"), [(0, 4), (1, 3), (2, 6)])
def test_a_share_of_the_trials_against_a_standard_has_each_light_on_each_side_equally_often(tmp_path, exhibits, trials):
    text = GRID + CHOICE + f'[trial]\nagainst = "planckian"\n[procedure]\ntrials = {trials}\n'
    text += "".join(f'[[exhibits]]\nname = "e{number}"\nmax_lux = 300\n' for number in range(exhibits))
    everyone = steps_for_each(study_from(tmp_path, text), 12)
    shown = Counter((step.condition, step.swapped) for steps in everyone for step in steps if step.kind in SCORED)
    assert list(shown.values()) == [trials] * 12


def test_a_condition_that_is_named_standard_is_shown_as_itself(tmp_path):
    text = GRID + '[[conditions.listed]]\nname = "standard"\ncct_k = 5000\nlux = 50\n' + CHOICE
    study = study_from(tmp_path, text)
    partners = {each.name: each.name for each in study.conditions}
    (steps,) = steps_for_each(study, 1)
    assert sum("standard" in lights_in_order(step, partners) for step in steps if step.kind == "trial") == 6


def test_a_condition_that_is_rated_beside_its_standard_keeps_its_side_unless_the_scale_is_sided(tmp_path):
    text = GRID + '[trial]\nagainst = "planckian"\n[[scales]]\nlow_label = "{}"\nhigh_label = "{}"\n'
    assert not study_from(tmp_path, text.format("artificial", "natural")).session.swap_sides
    assert study_from(tmp_path, text.format("A is better", "B is better")).session.swap_sides
