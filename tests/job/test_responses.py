"""A rating counts only within its window, only once, and only when it is on disk."""

import asyncio
import math
from types import SimpleNamespace

import pytest

from labctl.errors import InputError, LabError
from labctl.job.responses import MOST_LOGGED_REJECTIONS, Responses
from labctl.job.simulation import Viewing
from labctl.records.events import Phase
from labctl.trials.questions import Choice, Scale
from tests.support.virtual_time import MemoryDisk, VirtualClock, run_in_virtual_time, slow_the_disk

WINDOW_S = 5


class Observed:
    """Responses on a disk in memory, with ratings from 0 to 10 in steps of 0.5."""

    def __init__(self, simulated_observer):
        self.clock = VirtualClock()
        self.disk = MemoryDisk()
        self.recorder = self.disk.recorder(self.clock)
        self.responses = Responses(self.recorder, self.clock, simulated_observer, None, is_grey=False)
        self.answer = self.responses.answer
        self.pause = asyncio.Event()

    def phase(self, name, trial=1, duration_s=WINDOW_S, **more):
        now_s = self.clock.now_s()
        times = {"planned_s": now_s, "actual_s": now_s, "duration_s": duration_s}
        return Phase(phase=name, step=trial, trial=trial, late=False, **times, **more)

    async def open(self, trial, viewing=None, **more):
        """Open a window, and return one second later with the task that ends when it closes."""
        cue = self.phase("rate", trial, **more)
        question = viewing or Viewing("", "", Scale(step=0.5), WINDOW_S)
        window = asyncio.create_task(self.responses.collect(cue, question, cue.actual_s + WINDOW_S, self.pause))
        await asyncio.sleep(1)
        return window

    async def refusal(self, trial, rating, source="client"):
        with pytest.raises(InputError, match="Not counted") as refused:
            await self.answer(trial, rating, source)
        return str(refused.value)

    def stored(self):
        return [(event["trial"], event["rating"]) for event in self.disk.of_type("answer")]


def check(scenario, simulated_observer=None):
    async def main():
        await scenario(Observed(simulated_observer))

    run_in_virtual_time(main())


def test_an_answer_is_stored_with_its_delay_and_a_timed_window_runs_on():
    async def scenario(it):
        await asyncio.sleep(100)
        window = await it.open(1, scale="cold-warm")
        await it.answer(1, 0, "pad")
        (answer,) = it.disk.of_type("answer")
        assert (answer["rating"], answer["response_s"], answer["source"], answer["scale"]) == (0, 1, "pad", "cold-warm")
        await window
        assert (it.clock.now_s(), it.responses.ratings) == (100 + WINDOW_S, {1: 0})

    check(scenario)


def test_an_early_or_a_late_answer_is_refused_and_logged():
    async def scenario(it):
        assert "trial 1 is not open" in await it.refusal(1, 4)
        assert "no trial is open" in await it.refusal(0, 4)
        await (await it.open(1))
        assert "trial 1 is not open" in await it.refusal(1, 5)
        await it.open(2)
        assert "trial 1 is not open" in await it.refusal(1, 6)
        assert "trial 3 is not open" in await it.refusal(3, 7)
        assert it.stored() == []
        assert [event["entry"] for event in it.disk.of_type("answer_rejected")] == ["4", "4", "5", "6", "7"]

    check(scenario)


def test_a_window_closes_on_time_even_while_its_cue_waits_for_the_disk():
    async def scenario(it):
        slow_the_disk(10)
        await it.open(1)
        await asyncio.sleep(WINDOW_S)
        assert "not open" in await it.refusal(1, 5)

    check(scenario)


def test_the_first_answer_counts_and_only_the_same_one_may_be_sent_again():
    async def scenario(it):
        window = await it.open(1)
        await it.answer(1, 4)
        await it.answer(1, 4)
        assert "answered already" in await it.refusal(1, 5)
        await window
        await it.open(2)
        await it.answer(1, 4)
        assert "not open" in await it.refusal(1, 5)
        assert it.stored() == [(1, 4)]

    check(scenario)


def test_answers_that_come_together_are_stored_once_and_acknowledged_only_then():
    async def scenario(it):
        async def send():
            await it.answer(1, 4)
            return it.stored()

        await it.open(1)
        slow_the_disk(0.5)
        first, retry, other = await asyncio.gather(send(), send(), it.refusal(1, 5))
        assert first == retry == [(1, 4)]
        assert "answered already" in other

    check(scenario)


@pytest.mark.parametrize("rating", [-0.5, 10.5, 3.2, math.inf])
def test_a_rating_off_the_scale_leaves_the_window_open(rating):
    async def scenario(it):
        await it.open(1)
        assert "the scale" in await it.refusal(1, rating)
        await it.answer(1, 10)
        assert it.stored() == [(1, 10)]

    check(scenario)


def test_an_answer_at_the_last_moment_counts_even_if_its_client_hangs_up():
    async def scenario(it):
        window = await it.open(1)
        await asyncio.sleep(3.9)
        slow_the_disk(2)
        client = asyncio.create_task(it.answer(1, 4))
        await asyncio.sleep(0.05)
        client.cancel()
        await window
        assert (it.responses.ratings, it.stored()) == ({1: 4}, [(1, 4)])

    check(scenario)


def test_an_answer_that_cannot_be_written_is_held_and_not_acknowledged():
    async def scenario(it):
        it.recorder.on_failure = lambda cause: None
        await it.open(1)
        it.disk.is_full = True
        for _ in range(2):
            with pytest.raises(LabError, match="not on disk yet"):
                await it.answer(1, 4)
        assert (await it.responses.pad_state(-1, 0))["window"]["rating"] is None
        it.disk.is_full = False
        await it.recorder.sync()
        await it.answer(1, 4)
        assert it.stored() == [(1, 4)]

    check(scenario)


@pytest.mark.parametrize("ending", ["answer", "pause"])
def test_a_self_paced_window_lasts_until_an_answer_or_a_pause(ending):
    async def scenario(it):
        window = await it.open(1, self_paced=True)
        await asyncio.sleep(1000)
        assert it.responses.self_paced_cue.trial == 1
        if ending == "answer":
            await it.answer(1, 4)
        else:
            it.pause.set()
        await window
        assert (it.clock.now_s(), it.responses.self_paced_cue) == (1001, None)
        assert "not open" in await it.refusal(1, 5)

    check(scenario)


def test_an_answer_held_up_since_an_earlier_showing_of_the_trial_is_known():
    async def scenario(it):
        await asyncio.sleep(100)
        await it.open(1)
        assert it.responses.is_for_earlier_window(1, opened_s=20)
        assert not it.responses.is_for_earlier_window(1, opened_s=100)
        assert not it.responses.is_for_earlier_window(2, opened_s=20)

    check(scenario)


def test_a_stuck_key_is_logged_only_so_often_in_each_phase_and_not_after_the_end():
    async def scenario(it):
        for phase in ("rest", "view"):
            await it.responses.begin(it.phase(phase))
            for _ in range(MOST_LOGGED_REJECTIONS + 5):
                await it.refusal(1, 5)
        await it.responses.begin(it.phase("rest"))
        it.responses.is_closed = True
        await it.refusal(1, 5)
        assert len(it.disk.of_type("answer_rejected")) == 2 * MOST_LOGGED_REJECTIONS

    check(scenario)


def test_no_one_can_answer_for_a_simulated_observer():
    async def scenario(it):
        window = await it.open(1)
        assert "simulated observer" in await it.refusal(1, 5)
        await window
        assert [(each["rating"], each["response_s"]) for each in it.disk.of_type("answer")] == [(8, 2)]

    async def respond(viewing):
        return 8, 2

    check(scenario, SimpleNamespace(respond=respond))


def test_a_stimulus_that_no_pad_shows_cannot_be_rated_from_a_keyboard(monkeypatch):
    monkeypatch.setattr("labctl.job.pad_display.perf_counter", lambda: 1000.0)

    async def scenario(it):
        display = it.responses.pad_display
        drawing = asyncio.create_task(display.put(["#808080"], [], has_roles=False))
        await it.open(1)
        assert "no pad is showing" in await it.refusal(1, 5, "keyboard")
        display.note_in_view(display.stimulus["id"])
        await it.answer(1, 5, "keyboard")
        drawing.cancel()

    check(scenario)


def test_the_pad_hears_of_a_window_at_once_and_of_its_rating():
    async def scenario(it):
        before = await it.responses.pad_state(-1, 0)
        poll = asyncio.create_task(it.responses.pad_state(before["changes"], 60))
        await asyncio.sleep(10)
        window = await it.open(1)
        state = poll.result()
        assert (before["window"], state["caption"]) == (None, "Please rate now.")
        assert (state["window"]["trial"], state["window"]["remaining_s"]) == (1, WINDOW_S)
        await it.answer(1, 4)
        assert (await it.responses.pad_state(state["changes"], 60))["window"]["rating"] == 4
        await window
        assert (await it.responses.pad_state(-1, 0))["window"] is None

    check(scenario)


def test_each_phase_has_its_cue_but_an_empty_one_or_a_further_scale_has_none():
    async def scenario(it):
        it.responses.cues_instead = {"card": "surround"}
        await it.responses.begin(it.phase("adaptation"))
        await it.responses.begin(it.phase("exhibit", duration_s=0))
        for name in ("rest", "view"):
            await it.responses.begin(it.phase(name))
        for trial in (1, 2):
            await it.responses.begin(it.phase("rate", trial, self_paced=True))
        assert [event["cue"] for event in it.disk.of_type("phase")] == ["surround", "", "close", "open", "rate", ""]

    check(scenario)


def test_a_choice_is_taken_by_its_side_or_label_and_may_be_sent_again():
    async def scenario(it):
        viewing = Viewing("", "", Choice(labels=["A", "B"]), WINDOW_S, options=("warm", "cool"))
        assert "not open" in await it.refusal(1, "left")
        window = await it.open(1, viewing, scale="choice", self_paced=True)
        state = await it.responses.pad_state(-1, 0)
        assert state["window"]["is_choice"]
        assert "cool" not in str(state)
        assert "the answers are 1 (A) or 2 (B)" in await it.refusal(1, "cool")
        await it.answer(1, "right")
        await window
        for again in (2, "b", "second"):
            await it.answer(1, again)
        assert "not open" in await it.refusal(1, "left")
        assert [(event["rating"], event["chosen"]) for event in it.disk.of_type("answer")] == [(2, "cool")]

    check(scenario)


@pytest.mark.parametrize("phases", [["rest", "view"], ["view"], ["rest", "adapt", "view"]])
def test_each_light_of_a_sequence_is_named_once_and_on_the_pad_while_it_lasts(phases):
    async def scenario(it):
        for interval in (1, 2):
            for name in phases:
                await it.responses.begin(it.phase(name, interval=interval))
                state = await it.responses.pad_state(-1, 0)
                assert state["interval"] == (0 if name == "rest" else interval)
        assert state["caption"] == "The second light."
        for trial, scale in enumerate(["choice", "cold-warm", "dim-bright"], 1):
            await it.responses.begin(it.phase("rate", trial, self_paced=True, scale=scale))
        cues = [event["cue"] for event in it.disk.of_type("phase") if event["cue"]]
        assert cues == ["first", "second", "choose", "rate"]

    check(scenario)
