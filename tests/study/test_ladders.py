import math
import re
from collections import Counter

import pytest

from labctl.errors import InputError
from labctl.study.schedule import Material
from tests.support.experiments import CHOICE, SCALES, steps_for_each, study_from

TWO = "[conditions]\ncct_k = [3000, 4000]\nlux = 50\n"
U_PRIME = "[procedure]\nvary = { u_prime = [0.0003, 0.01] }\n"
LADDERS = TWO + CHOICE + U_PRIME


def varying(vary):
    return f"{TWO}{CHOICE}[procedure]\nvary = {{ {vary} }}\n"


REFUSED = {
    "vary.uprime: for 3000K, unknown axis 'uprime'. Did you mean 'u_prime'?": varying("uprime = [0.001, 0.01]"),
    "vary.duv: should be two differences with one sign": varying("duv = [-0.01, 0.01]"),
    "Neither may be 0": varying("duv = [0, 0.01]"),
    "vary.lux: should be two ratios on one side of 1": varying("lux = [0.9, 1.1]"),
    "like [1.01, 1.5]": varying("lux = [-0.5, -0.1]"),
    "vary.lux: the smallest step is finer than a meter resolves, which is 1.004": varying("lux = [1.001, 1.5]"),
    "vary.x: the range is finer": varying("x = [0.001, 0.0011]"),
    "set steps = 5 in [procedure]": varying("u_prime = [0.0003, 0.0007]") + "steps = 6\n",
    "not a white, so it has no rf": varying("rf = [1, 9]").replace("cct_k = [3000, 4000]", "x = 0.2\ny = 0.6"),
    "procedure.vary needs a [choice]": TWO + SCALES + U_PRIME,
    "not samples": '[stimuli]\nkind = "singles"\n' + CHOICE + U_PRIME,
    "the lights of [conditions]": "[lights]\ncct_k = [3000]\nper_cct = 3\nlux = 50\n" + CHOICE + U_PRIME,
    'does not go with kind = "active"': LADDERS + 'kind = "active"\n',
    "the two lamps would differ": LADDERS + '[trial]\nshow = "side_by_side"\n',
    "Remove show and against": LADDERS + '[trial]\nagainst = "each_other"\n',
    "procedure.steps needs an axis": TWO + CHOICE + "[procedure]\nsteps = 5\n",
    "1,080 lights to tune": LADDERS.replace("lux = 50", "lux = [1, 2, 3, 4, 5, 6]") + "steps = 90\n",
    "procedure.vary.lux = 75 needs a max_lux of at least 82.5": varying("lux = [1.01, 1.5]")
    + '[[exhibits]]\nname = "silk"\nmax_lux = 60\n',
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_ladder_that_cannot_be_is_refused_by_its_key(tmp_path, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study_from(tmp_path, REFUSED[message])


def test_each_condition_has_a_ladder_for_each_axis_before_any_design(tmp_path):
    study = study_from(tmp_path, varying("duv = [-0.008, -0.001], lux = [0.5, 0.9]") + "steps = 4\n")
    assert (study.trial.show, study.trial.against, study.cabinets) == ("sequential", "standard", ("test",))
    duv, lux, _, last = Material.before_design(study).ladders
    assert (duv.condition, duv.lights[0], duv.levels) == ("3000K", "3000K duv 01", (0.001, 0.002, 0.004, 0.008))
    assert (lux.levels[0], lux.levels[-1]) == pytest.approx((-math.log(0.9), math.log(2)))
    assert (last.condition, last.axis) == ("4000K", "lux")


def test_a_narrow_range_has_fewer_steps_by_default(tmp_path):
    assert study_from(tmp_path, varying("lux = [1.01, 1.025]")).lighting.steps == 4


def test_a_changed_ladder_is_named_as_what_outdates_a_design(tmp_path):
    before = study_from(tmp_path, LADDERS).lighting
    assert study_from(tmp_path, LADDERS + "trials = 30\n").lighting == before
    for text in (LADDERS + "steps = 9\n", varying("u_prime = [0.0003, 0.02]")):
        assert study_from(tmp_path, text).lighting.change_since(before) == ("[procedure]", "vary or steps")


@pytest.mark.parametrize("name", ["warm", "standard"])
def test_constant_stimuli_show_each_step_as_often_first_as_second(tmp_path, name):
    listed = f'[[conditions.listed]]\nname = "{name}"\ncct_k = 2700\n'
    (steps,) = steps_for_each(study_from(tmp_path, LADDERS + listed), 1)
    shown = Counter((step.condition, step.swapped) for step in steps if step.kind == "trial")
    assert list(shown.values()) == [5] * (3 * 7 * 2)
    for step in steps:
        if step.kind == "catch":
            assert step.condition == step.against in ("3000K", "4000K", name)
        elif step.trial:
            assert step.condition.startswith(f"{step.against} u_prime")
    assert [step.condition[-2:] for step in steps if step.kind == "practice"] == ["07"] * 4
    assert sum(step.kind == "catch" for step in steps) == 2


def own_procedure(folder, trial):
    (folder / "own.py").write_text(
        "from labctl.trials import Procedure, Trial\n"
        "class Own(Procedure):\n"
        "    def schedule(self):\n"
        "        ladder = self.experiment.ladders[1]\n"
        f"        return [{trial}] * 40\n"
    )
    return study_from(folder, LADDERS + 'kind = "own.py"\n')


def test_a_procedure_names_only_the_step_and_no_trial_gives_the_next_ones_order_away(tmp_path):
    (steps,) = steps_for_each(own_procedure(tmp_path, "Trial(ladder.lights[2])"), 1)
    trials = [step for step in steps if step.kind == "trial"]
    assert {(step.condition, step.against) for step in trials} == {("4000K u_prime 03", "4000K")}
    swapped = [step.swapped for step in trials]
    assert sum(swapped) == 20
    assert len(set(zip(swapped[::2], swapped[1::2], strict=True))) > 2


@pytest.mark.parametrize(
    ("trial", "message"),
    [("Trial(ladder.condition)", "is on no ladder"), ("Trial(ladder.lights[0], '3000K')", "its standard is '4000K'")],
)
def test_a_trial_that_is_not_of_a_step_and_its_standard_is_refused(tmp_path, trial, message):
    with pytest.raises(InputError, match=message):
        steps_for_each(own_procedure(tmp_path, trial), 1)
