import re

import pytest

from labctl.errors import InputError
from labctl.study.feasibility import check_rig_suffices
from labctl.study.folder import create, read_setup
from tests.support.commands import labctl
from tests.support.experiments import CHOICE, GRID, SCALES, study_from, write_study
from tests.support.studies import set_keys

EXHIBIT = '[[exhibits]]\nname = "ink"\nmax_lux = 300\n'


def test_each_list_is_a_factor_and_every_combination_a_condition(tmp_path):
    conditions = study_from(tmp_path, GRID + SCALES).conditions
    assert [each.name for each in conditions[:3]] == ["2850K-50lx", "2850K-200lx", "4000K-50lx"]
    assert [each.factors for each in conditions] == [
        {"cct_k": cct_k, "lux": lux} for cct_k in (2850, 4000, 6500) for lux in (50, 200)
    ]
    assert all((each.target.lux, each.target.rf) == (each.factors["lux"], 90) for each in conditions)


def test_a_table_as_it_is_saved_is_crossed_with_the_lists_that_it_does_not_give(tmp_path):
    (tmp_path / "lights.csv").write_text("Our lights\n\nName;CCT;Duv\nrosy;3000;-0,01\nplain;3000;0\n")
    conditions = study_from(tmp_path, '[conditions]\nfile = "lights.csv"\nlux = [50, 100]\n' + SCALES).conditions
    assert {each.name: each.factors for each in conditions} == {
        "rosy-50lx": {"lux": 50, "duv": -0.01},
        "rosy-100lx": {"lux": 100, "duv": -0.01},
        "plain-50lx": {"lux": 50, "duv": 0},
        "plain-100lx": {"lux": 100, "duv": 0},
    }


def test_an_empty_duv_is_the_level_0(tmp_path):
    (tmp_path / "lights.csv").write_text("name,cct_k,duv\nrosy,3000,-0.01\nplain,3000,\n")
    conditions = study_from(tmp_path, '[conditions]\nfile = "lights.csv"\nlux = 50\n' + SCALES).conditions
    assert [each.factors for each in conditions] == [{"duv": -0.01}, {"duv": 0}]


def test_a_listed_spectrum_joins_a_grid_and_takes_only_its_illuminance(tmp_path):
    text = '[conditions]\ncct_k = [3000, 4000]\nlux = 80\nrf = 70\n[[conditions.listed]]\nname = "D65"\nmatch = "D65"\n'
    *grid, daylight = study_from(tmp_path, text + SCALES).conditions
    assert [each.name for each in grid] == ["3000K", "4000K"]
    assert (daylight.target.lux, daylight.target.rf) == (80, None)
    assert (daylight.target.x, daylight.target.y) == pytest.approx((0.3127, 0.3290), abs=2e-4)  # CIE 15


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID, "[conditions] needs a question"),
        (GRID + "cri = [80, 90]\n" + SCALES, "unknown column 'cri'"),
        (GRID + "duv = []\n" + SCALES, "conditions.duv should be a number"),
        (GRID + "duv = [0, 0.0]\n" + SCALES, "conditions.duv lists a value twice"),
        (GRID + "duv = [0, -0.3]\n" + SCALES, "2850K-50lx-Duv-0.3: duv: should be greater"),
        (GRID + f"rg = {list(range(60, 160))}\n" + SCALES, "600 conditions, over the limit of 500"),
        (GRID + 'file = "gone.csv"\n' + SCALES, "gone.csv"),
        ("[conditions]\ncct_k = [3000, 4000]\n" + SCALES, "lux: is missing"),
        (GRID + CHOICE + '[trial]\nshow = "single"\n', '[choice] needs two lights, and trial.show is "single"'),
        (GRID + SCALES + '[trial]\nshow = "single"\nagainst = "planckian"\n', 'against = "planckian" needs two'),
        (GRID + CHOICE + '[trial]\nagainst = "4000k-50lux"\n', "trial.against: unknown condition"),
        (GRID + CHOICE + '[trial]\nadapt_to = "grey"\n', "trial.adapt_to: should be"),
        (GRID + CHOICE + "[session]\nswap_sides = false\n", "session.swap_sides is false"),
        (GRID + CHOICE + "[session]\nrepeats = 16\n", "more than the 15 pairs"),
        (GRID + CHOICE + EXHIBIT + 'copies = ["A"]\n', "exhibit 'ink' has one copy"),
        (GRID + SCALES + EXHIBIT.replace("300", "200"), "conditions.lux = 200 needs a max_lux of at least 220"),
        (GRID + SCALES + "[trial]\nadapt_to = {cct_k = 4000, lux = 400}\n" + EXHIBIT, "trial.adapt_to.lux = 400"),
        (GRID + CHOICE + 'labels = ["right", "left"]\n', "labels are the wrong way round"),
        (GRID + CHOICE + 'labels = ["Yes", "No"]\n', 'use [[scales]] with labels = ["Yes", "No"]'),
        (GRID + CHOICE + 'labels = ["first", "second"]\n', "Say left and right"),
        (GRID + SCALES + SCALES, "two scales have the same words"),
        (GRID + SCALES + '[procedure]\nkind = "random"\n', "unknown kind 'random'"),
        (GRID + SCALES + '[procedure]\nkind = "mine.py"\n', "mine.py"),
        ("[conditions]\ncct_k = 3000\nlux = 50\n" + CHOICE, "a comparison needs two conditions"),
        ('[conditions]\nx = 0.6\ny = 0.3\nlux = 5\n[trial]\nagainst = "planckian"\n' + SCALES, "has no Planckian"),
    ],
)
def test_a_study_that_cannot_run_is_refused_by_its_key(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study_from(tmp_path, text)


def test_a_rig_with_too_few_lamps_or_channels_is_refused(tmp_path):
    create(tmp_path, "sweep")
    setup = read_setup(write_study(tmp_path, GRID + CHOICE))
    with pytest.raises(InputError, match="needs two lamps"):
        check_rig_suffices(setup.study, setup.rig)
    set_keys(tmp_path / "rig.toml", channels=3)
    setup = read_setup(write_study(tmp_path, GRID + SCALES))
    with pytest.raises(InputError, match=r"holds 4 quantities .* only 3 channels\. Leave out rf"):
        check_rig_suffices(setup.study, setup.rig)


@pytest.mark.thorough
def test_check_finds_a_light_beyond_the_simulated_lamp_before_any_calibration(folder):
    write_study(folder, GRID.replace("200", "20000") + SCALES)
    result = labctl(folder, "check")
    assert result.returncode == 2
    assert "[conditions] 2850K-20000lx is beyond the test lamp" in result.stderr
    assert not list(folder.glob("runs/*"))


@pytest.mark.parametrize(
    ("vary", "word"),
    [("u_prime = [-0.01, -0.001]", "greener"), ("lux = [1.02, 1.5]", "brighter"), ("lux = [0.6, 0.98]", "dimmer")],
)
def test_a_threshold_study_asks_for_the_change_and_adapts_to_its_one_standard(tmp_path, vary, word):
    study = study_from(
        tmp_path, f'[conditions]\ncct_k = 3000\nlux = 80\n[procedure]\nkind = "quest"\nvary = {{{vary}}}'
    )
    assert study.choice.question == f"Which light was {word}?"
    assert study.trial.adapt_to == study.conditions[0].target
