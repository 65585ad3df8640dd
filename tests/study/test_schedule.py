import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.study.conditions import Lights
from labctl.study.config import ExhibitSettings, Study
from labctl.study.counterbalancing import latin_row
from labctl.study.folder import create, read_setup
from labctl.study.session_settings import SessionSettings
from labctl.study.steps import SCORED
from tests.support.schedules import schedule

CONDITIONS = [f"c{number}" for number in range(60)]


@pytest.fixture
def papers_study(folder):
    create(folder, "fidelity")
    return read_setup(folder).study


def test_the_template_is_the_papers_procedure(papers_study):
    steps = schedule(papers_study, CONDITIONS, "P01", 0)
    assert sum(step.duration_s for step in steps) == 10_660
    runs = [
        (kind, len(list(group)))
        for kind, group in itertools.groupby("scored" if step.kind in SCORED else step.kind for step in steps)
    ]
    blocks = [("scored", 26), ("break", 1), ("scored", 26), ("break", 1), ("scored", 12)]
    assert runs == [("adaptation", 1), *[("exhibit", 1), ("preview", 60), ("practice", 3), *blocks] * 4]
    assert [step.trial for step in steps if step.trial] == list(range(1, 269))


def test_the_order_follows_from_the_seed_and_the_observer(papers_study):
    assert schedule(papers_study, CONDITIONS, "P01", 0) == schedule(papers_study, CONDITIONS, "p01", 0)
    assert schedule(papers_study, CONDITIONS, "P01", 0) != schedule(papers_study, CONDITIONS, "P02", 0)


@given(st.integers(1, 60), st.data())
def test_each_condition_comes_once_and_repeats_keep_their_distance(count, data):
    plan = SessionSettings(repeats=data.draw(st.integers(0, count)), seed=data.draw(st.integers(0, 1000)))
    lights, exhibit = Lights(cct_k=[3000], per_cct=count, lux=50), ExhibitSettings(name="ink", max_lux=75)
    study = Study(format_version=1, name="n", lights=lights, session=plan, exhibits=[exhibit])
    steps = schedule(study, CONDITIONS[:count], "P01", 0)
    firsts = [step for step in steps if step.kind == "trial"]
    repeats = [step for step in steps if step.kind == "repeat"]
    assert sorted(step.condition for step in firsts) == sorted(CONDITIONS[:count])
    assert len({step.condition for step in repeats}) == plan.repeats
    for repeat in repeats:
        twin = next(step for step in firsts if step.condition == repeat.condition)
        assert repeat.trial - twin.trial >= (6 if count > 10 else 1)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
def test_the_latin_square_balances_position_and_succession(size):
    rows = [latin_row(size, place) for place in range(2 * size)]
    assert all(Counter(column) == dict.fromkeys(range(size), 2) for column in zip(*rows, strict=True))
    successions = Counter(pair for row in rows for pair in itertools.pairwise(row))
    assert successions == dict.fromkeys(itertools.permutations(range(size), 2), 2)
