"""A study in which each observer rates a part of the lights, on some of the exhibits."""

import hashlib
import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labctl
from labctl.errors import InputError
from labctl.records.study_status import forecast, read_study_status
from labctl.records.withdrawal import withdraw
from labctl.study.counterbalancing import incomplete_blocks
from labctl.study.folder import read_setup
from tests.support.lab import do_jobs, play
from tests.support.schedules import schedules, study_of
from tests.support.studies import edit, make_brief, set_keys


def share_out(folder, **keys):
    for key, value in keys.items():
        edit(folder / "study.toml", f"# {key} = ", f"{key} = {value}  # ")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(3, 30), st.integers(1, 6), st.data())
def test_the_design_is_balanced_after_every_observer(per_cct, exhibits, data):
    count = 4 * per_cct
    each, shown = data.draw(st.integers(2, count)), data.draw(st.integers(1, exhibits))
    anchors, rng = data.draw(st.integers(1, min(each - 1, 8))), np.random.default_rng(data.draw(st.integers(0, 99)))
    parts = [*itertools.islice(incomplete_blocks(count, exhibits, each, shown, anchors, rng), 3 * exhibits + 12)]
    met, copies = np.zeros((count, exhibits), int), np.zeros((exhibits, 2), int)
    positions = np.zeros((exhibits, shown), int)
    for observers, part in enumerate(parts, 1):
        assert len(set(part.conditions)) == each
        assert len({sitting.exhibit for sitting in part.sittings}) == shown
        for position, sitting in enumerate(part.sittings):
            met[part.conditions, sitting.exhibit] += 1
            copies[sitting.exhibit, int(sitting.swaps_copies)] += 1
            positions[sitting.exhibit, position] += 1
            assert set(sitting.swapped) <= set(part.conditions)
            assert abs(len(sitting.swapped) - each / 2) <= 0.5
        raters = np.sort(met.sum(axis=1) // shown)
        assert (raters[-anchors:] == observers).all()  # so every part overlaps every other
        assert np.ptp(raters[:-anchors]) <= 1
        assert np.ptp(copies.sum(axis=1)) <= 1
        assert np.ptp(copies, axis=1).max() <= 1
        assert observers % exhibits or np.ptp(positions) == 0
        assert np.ptp(met, axis=1).mean() < 3
        assert np.abs(np.bincount(part.conditions // per_cct, minlength=4) - each / 4).max() <= 4


@pytest.mark.parametrize(("each", "shown"), [(50, 1), (60, 2), (62, 2), (40, 3)])
def test_usual_designs_span_the_lights_and_meet_each_exhibit_and_side_evenly(each, shown):
    study = study_of(30, 4, conditions_each=each, exhibits_each=shown, swap_sides=True, preview_s=0)
    met, sides = np.zeros((120, 4)), np.zeros((120, 2))
    for steps in schedules(study, 16):
        trials = [step for step in steps if step.kind == "trial"]
        for step in trials:
            met[int(step.condition), int(step.exhibit[1])] += 1
            sides[int(step.condition), int(step.swapped)] += 1
        cct, rf_rank = np.divmod([int(step.condition) for step in trials], 30)
        assert len({*zip(cct, rf_rank // 10, strict=True)}) == 12  # each third of Rf at each CCT
        assert rf_rank.mean() == pytest.approx(14.5, abs=1.5)
    assert np.ptp(met, axis=1).max() <= 2
    assert np.ptp(sides, axis=1).max() <= 2


@pytest.mark.parametrize("order", ["latin_square", "random", "listed"])
def test_previews_practice_and_repeats_keep_to_the_part(order):
    study = study_of(10, 4, conditions_each=14, exhibits_each=2, catch_trials=2, exhibit_order=order)
    everyone = schedules(study, 4)
    assert Counter(step.exhibit for steps in everyone for step in steps if step.kind == "exhibit") == {
        f"e{number}": 2 for number in range(4)
    }
    for steps in everyone:
        kinds = {"adaptation": 1, "exhibit": 2, "preview": 28, "practice": 6, "trial": 28, "repeat": 8, "catch": 4}
        assert Counter(step.kind for step in steps) == kinds
        assert len({step.condition for step in steps if step.condition and step.kind != "catch"}) == 14
        assert sum(step.duration_s for step in steps) == 900 + 300 + 2 * (14 * 5 + 23 * 25)


def test_a_study_of_whole_sessions_keeps_its_schedules():
    """The digest is of the schedules as they were before there were parts."""
    for keys in ({}, {"conditions_each": 12, "exhibits_each": 3, "anchors": 2}):
        everyone = schedules(study_of(3, 3, swap_sides=True, catch_trials=1, exhibit_order="random", **keys), 7)
        text = "".join(
            step.model_dump_json(exclude={"scale", "showing", "against", "start", "label"})
            for steps in everyone
            for step in steps
        )
        assert hashlib.sha256(text.encode()).hexdigest()[:16] == "73366e1ffb3881af"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conditions_each": 7}, "conditions_each is more than the 6"),
        ({"exhibits_each": 5}, "exhibits_each is more than the 4"),
        ({"conditions_each": 4}, "would never be rated"),
        ({"conditions_each": 4, "anchors": 0}, "session.anchors"),
    ],
)
def test_a_part_that_cannot_be_dealt_is_refused(study, keys, message):
    share_out(study, **keys)
    with pytest.raises(InputError, match=message):
        read_setup(study)


def test_parts_are_run_through_a_pilot_a_withdrawal_and_a_second_visit_to_a_fit(tuned):
    share_out(tuned, conditions_each=4, anchors=2, exhibits_each=2)
    planned = forecast(read_setup(tuned))
    assert planned["session_s"] == 900 + 300 + 2 * (4 * 5 + 6 * 25 + 120)
    assert (planned["trials"], planned["conditions_each"], planned["exhibits_each"]) == (10, 4, 2)
    set_keys(tuned / "study.toml", measured_check=False)
    do_jobs(tuned, "run", observer="T", simulate=True, options={"pilot": True})
    for observer in "AB":
        do_jobs(tuned, "run", observer=observer, simulate=True)
    withdraw(tuned, "B")
    do_jobs(tuned, "run", observer="A", simulate=True, options={"new_visit": True})
    seen = [run.tables["trials"] for run in labctl.load(tuned) if "trials" in run.tables]
    shown = [[*dict.fromkeys(trials["exhibit"])] for trials in seen]
    assert shown == [["mixed", "cool"], ["mixed", "cool"], ["cool", "warm"]]  # places 0, 0 and 2
    assert [len({*trials["condition"]}) for trials in seen] == [4, 4, 4]
    assert [(each.ratings, each.trials) for each in read_study_status(tuned).sessions] == [(10, 10)] * 3
    assert labctl.fit(tuned).trials == 20


def test_a_session_resumes_only_with_the_part_that_it_began_with(tuned):
    async def stop_at_the_first_cue(lab, event):
        if event["type"] == "phase" and event["phase"] == "rate":
            await lab.stop()

    share_out(make_brief(tuned), conditions_each=4, anchors=2)
    play(tuned, stop_at_the_first_cue, simulate=True)
    share_out(tuned, exhibits_each=1)
    with pytest.raises(InputError, match="restore it with no exhibits_each"):
        do_jobs(tuned, "run", observer="A", simulate=True, options={"resume": True})
    edit(tuned / "study.toml", "exhibits_each = 1", "")
    do_jobs(tuned, "run", observer="A", simulate=True, options={"resume": True})
    ratings = labctl.reliability(tuned)
    assert (ratings.conditions, ratings.trials) == (4, 4 * 5)
