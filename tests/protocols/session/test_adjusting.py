"""The player, while an observer steers the light."""

import asyncio
import json
import re
from functools import partial

import pytest

from labctl.daemon.mqtt.privacy import anonymise
from labctl.errors import InputError, LabError
from labctl.job.lamps import RefusedLightError
from labctl.job.stalls import Stall
from labctl.records.amendments import void_trial
from tests.support.adjustments import LEVELS, START, ScriptedAdjustment

PATH = [START, START + 1, START + 2, START + 3]


@pytest.fixture
def session(tmp_path):
    return ScriptedAdjustment(tmp_path, "warm a a")


def by_hand(session, script):
    """Have a coroutine function answer the first trial, and play the session."""
    session.unanswered.add(1)
    session.at("rate 1", script)
    return session.run()


def slow_down(lamp, delay_s):
    """Make a lamp take this long to answer, and return the list of the levels that it is then sent."""
    sent = []
    apply = lamp.apply

    async def slow_apply(drives):
        sent.append(drives[0])
        await asyncio.sleep(delay_s)
        return await apply(drives)

    lamp.apply = slow_apply
    return sent


def test_each_step_is_stored_and_the_accepted_light_is_measured_after_the_last_trial(session):
    assert session.run()["trials"] == 2
    assert session.positions(1) == session.positions(2) == PATH
    assert session.labels("answer", "The trials are over", "setting_measured") == [
        *("answer 1", "answer 2", "The trials are over", "setting_measured 1", "setting_measured 2")
    ]
    assert session.events("answer 1")[0]["setting"]["values"]["lux"] == pytest.approx(30.6)
    measured = session.events("setting_measured 1")[0]["setting"]
    assert (measured["values"]["lux"], measured["standard"]["lux"]) == pytest.approx((30, 20))
    assert session.events("rate 1")[0]["cue"] == "adjust"


def test_nothing_tells_the_observer_where_the_light_is_even_at_an_end(session):
    sights = []

    async def script():
        for step in (1, -1000, -1, 1000, 1):
            assert await session.adjust(1, step)
            sights.append(json.dumps(await session.job.responses.pad_state(-1, 0)))
        await session.adjust(1, 0)

    by_hand(session, script)
    assert session.positions(1) == [START, START + 1, 0, 0, 10, 10]
    assert len(set(sights)) == 1


def test_a_flood_of_steps_queues_nothing_and_accepting_waits_for_the_step_under_way(session):
    async def script():
        sent = slow_down(session.lamps["test"], 0.3)
        *taken, _ = await asyncio.gather(*(session.adjust(1, 1) for _ in range(200)), session.adjust(1, 0))
        assert (sum(taken), sent) == (1, [LEVELS[START + 1]])

    by_hand(session, script)
    assert session.events("answer 1")[0]["setting"]["position"] == [START + 1]


def test_only_steps_for_the_open_trial_move_the_light_and_none_after_it_is_accepted(session):
    async def script():
        refused = {
            "a whole number of steps for lux": [session.adjust(1, 1, 1), session.job.responses.answer(1, 0)],
            "trial 2 is not open": [session.adjust(2, 1)],
            "over 1000 steps": [session.adjust(1, 10**30)],
        }
        for reason, attempts in refused.items():
            for attempt in attempts:
                with pytest.raises(InputError, match=reason):
                    await attempt
        _, late, again = await asyncio.gather(*(session.adjust(1, step) for step in (0, 1, 0)), return_exceptions=True)
        assert ("answered already" in str(late), again) == (True, True)

    by_hand(session, script)
    assert session.positions(1) == [START]
    assert len(session.events("answer 1")) == 1


def test_a_pause_shows_the_adaptation_light_and_the_trial_starts_again(session):
    session.at("rate 1", session.pause, after_s=2.5)
    session.run()
    assert session.light_at("PAUSED") == "D65"
    assert session.positions(1) == PATH[:3] + PATH
    assert session.counted() == [1, 2]


def test_a_stall_gives_the_trial_up_and_it_comes_again_from_its_start(session):
    session.at("rate 1", lambda: session.job.stalls.on_stall(Stall("It froze.", 0)), after_s=1.5)
    session.run()
    assert session.counted() == [3, 2]
    assert session.positions(3) == PATH


def test_a_light_that_a_lost_lamp_never_showed_cannot_be_accepted(session):
    lamp = session.lamps["test"]

    async def script():
        lamp.is_plugged_in = False
        assert not await session.adjust(1, 1)
        with pytest.raises(InputError, match="still changing"):
            await session.adjust(1, 0)
        session.unanswered.clear()
        lamp.is_plugged_in = True

    by_hand(session, script)
    assert session.light_at("PAUSED") == "D65"
    assert session.positions(1) == [START, *PATH]
    assert session.counted() == [1, 2]


def test_a_voided_setting_is_set_again_and_both_are_measured(session):
    amendment = partial(void_trial, trial=1, reason="slipped", repeat=True)
    session.at("rest 2", lambda: session.job.operator.amend(amendment))
    session.run()
    assert session.counted() == [2, 3]
    assert session.playlist.measured == {1, 2, 3}


def test_settings_that_a_crash_left_predicted_are_measured_before_the_observer_is_back(tmp_path):
    session = ScriptedAdjustment(tmp_path, "warm a a", measured_check=True)
    session.at("rate 2", session.crash, after_s=2.5)
    assert session.run() is None
    assert (list(session.playlist.settings), session.playlist.measured) == ([1], set())
    session.run(away_s=3600)
    assert session.labels("run_resumed", "setting_measured", "answer") == [
        *("answer 1", "run_resumed", "setting_measured 1", "answer 2", "setting_measured 2")
    ]
    assert session.positions(2) == PATH[:3] + PATH


def test_a_session_that_broke_off_after_its_last_answer_only_measures(session):
    session.at("The trials are over", session.crash)
    session.run()
    assert session.run(away_s=3600)["trials"] == 2
    assert session.labels("run_resumed", "rate", "setting_measured")[2:] == [
        *("run_resumed", "setting_measured 1", "setting_measured 2")
    ]


def test_a_lamp_that_the_check_finds_wrong_measures_no_setting_and_puts_all_in_doubt(session):
    session.at("The trials are over", lambda: setattr(session.lamps["test"], "gain", 0.8))
    with pytest.raises(LabError, match="tolerances from its target"):
        session.run()
    assert (session.counted(), session.playlist.measured) == ([], set())


def test_the_dose_counts_each_light_on_the_way(tmp_path):
    def dose_lux_s(steps):
        session = ScriptedAdjustment(tmp_path / str(steps), "warm a", lux_per_drive=0.1)

        async def script():
            await session.adjust(1, steps)
            await asyncio.sleep(100)
            await session.adjust(1, 0)

        (tmp_path / str(steps)).mkdir(exist_ok=True)
        by_hand(session, script)
        return 3600 * sum(entry.lux_hours["test"] for entry in session.ledger_entries if entry.type == "dose")

    assert dose_lux_s(8) - dose_lux_s(1) == pytest.approx(7 * 100)


def test_a_range_that_passes_the_ceiling_is_refused_before_anyone_comes(tmp_path):
    session = ScriptedAdjustment(tmp_path, "warm a", lux_per_drive=1)
    with pytest.raises(RefusedLightError, match="over the exhibit's max_lux"):
        session.run()
    assert not session.events("switched")


def test_a_broker_that_hears_of_no_observer_hears_of_no_setting(session):
    session.run()
    private = ("adjusted", "answer", "setting_measured", "switched", "scheduled")
    events = [each for each in session.disk.events if each["type"] in private or each.get("purpose") == "setting"]
    for event in events:
        heard = anonymise(json.dumps(event | {"run": "0001-session-A"}))
        assert not re.search(r'"(setting|by|start|test)": [\[{]|"values": \[\d', heard)
