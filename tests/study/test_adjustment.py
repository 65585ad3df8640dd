"""An adjustment's settings in study.toml, and the order and starts of its trials."""

from collections import Counter

import pytest

from labctl.errors import InputError
from tests.support.adjustments import ADJUST, ONE_LIGHT
from tests.support.experiments import CHOICE, steps_for_each, study_from

DUV = ADJUST + "vary = { duv = [-0.02, 0.02] }\n"
LUX = ADJUST + "vary = { lux = [0.5, 2] }\n"
TWO_AXES = ADJUST + "vary = { v_prime = [-0.02, 0.02], u_prime = [-0.01, 0.01] }\n"
BESIDE = '[trial]\nshow = "side_by_side"\n'


@pytest.mark.parametrize("adapt_to", ["D65", "dark", "condition"])
def test_no_one_adapts_to_the_start_and_the_adaptation_light_comes_before_each_trial(tmp_path, adapt_to):
    study = study_from(tmp_path, f'{ONE_LIGHT}{DUV}[trial]\nadapt_to = "{adapt_to}"\n')
    assert list(study.questions) == ["adjust"]
    assert "adapt" not in study.session.phases
    assert study.session.top_up_s >= 10


def test_the_words_follow_the_axes_in_their_order_unless_they_are_given(tmp_path):
    own = '[adjustment]\nquestion = "Make the banana look right."\ndirections = { u_prime = ["a", "b"] }\n'
    question = study_from(tmp_path, ONE_LIGHT + TWO_AXES + own).adjustment
    assert question.question == "Make the banana look right."
    assert list(question.directions.items()) == [("v_prime", ["bluer", "yellower"]), ("u_prime", ["a", "b"])]
    assert "equally bright" in study_from(tmp_path, ONE_LIGHT + BESIDE + LUX).adjustment.question


def test_steps_of_lux_are_equal_ratios(tmp_path):
    levels = study_from(tmp_path, ONE_LIGHT + LUX + "steps = 5\n").adjustment_range.levels
    assert levels["lux"] == pytest.approx([0.5, 0.5**0.5, 1, 2**0.5, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE_LIGHT + ADJUST, "needs one or two axes"),
        (ONE_LIGHT + ADJUST + "vary = { duv = [0, 1], lux = [1, 2], rf = [0, 1] }", "needs one or two axes"),
        (ONE_LIGHT + ADJUST + "vary = { dvu = [0, 0.01] }", "Did you mean 'duv'"),
        (ONE_LIGHT + ADJUST + "vary = { duv = [0, 0.01], x = [0, 0.01] }", "do not go together"),
        (ONE_LIGHT + ADJUST + "vary = { lux = [-50, 50] }", "ratios"),
        (ONE_LIGHT + ADJUST + "vary = { duv = [0, 1e300] }", "no lamp reaches"),
        (ONE_LIGHT + ADJUST + "vary = 3", "procedure.vary"),
        (ONE_LIGHT + DUV + "steps = 3", "at least 5"),
        ("[conditions]\ncct_k = [3000, 4000]\nlux = 50\n" + TWO_AXES + "steps = 101", "over the limit"),
        (ONE_LIGHT + DUV + CHOICE, "only question"),
        (ONE_LIGHT + DUV + '[trial]\nshow = "sequential"', "alone or beside another"),
        (ONE_LIGHT + DUV + '[trial]\nagainst = "each_other"', "beside one fixed light"),
        (ONE_LIGHT + DUV + "[session]\nself_paced = false", "until it is accepted"),
        (ONE_LIGHT + DUV + BESIDE + "[session]\ncatch_trials = 2", "no session.catch_trials"),
        (ONE_LIGHT + DUV + '[adjustment]\ndirections = { lux = ["a", "b"] }', "procedure.vary has not"),
        (ONE_LIGHT + '[adjustment]\nquestion = "White?"', 'needs kind = "adjust"'),
        (DUV, r"needs \[conditions\]"),
        (ONE_LIGHT + LUX + '[[exhibits]]\nname = "silk"\nmax_lux = 150', "max_lux of at least 220"),
    ],
)
def test_a_study_that_cannot_be_adjusted_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        study_from(tmp_path, text)


@pytest.mark.parametrize(("procedure", "trials"), [(LUX, 4), (TWO_AXES, 8)])
def test_every_condition_starts_from_each_side_on_each_lamp_equally_often(tmp_path, procedure, trials):
    study = study_from(tmp_path, f"[conditions]\ncct_k = [3000, 5000]\nlux = 50\n{BESIDE}{procedure}trials = {trials}")
    count = study.adjustment_range.steps
    starts = set()
    for steps in steps_for_each(study, 3):
        assert all(step.start for step in steps if step.kind == "practice")
        scored = [step for step in steps if step.kind == "trial"]
        cells = Counter((step.condition, step.swapped, *(2 * at > count for at in step.start)) for step in scored)
        assert (len(cells), set(cells.values())) == (2 * trials, {1})
        assert all(0 < min(at, count - 1 - at) <= count / 3 for step in scored for at in step.start)
        starts.add(tuple(step.start for step in scored))
    assert len(starts) == 3


def test_an_odd_number_of_trials_is_balanced_over_observers(tmp_path):
    study = study_from(tmp_path, ONE_LIGHT + BESIDE + LUX + "trials = 1\n")
    scored = [step for steps in steps_for_each(study, 4) for step in steps if step.kind == "trial"]
    assert len({(step.swapped, step.start[0] > 20) for step in scored}) == 4
