"""Prompts, pauses and notes."""

import asyncio
from types import SimpleNamespace

import pytest

from labctl.errors import InputError, LabError
from labctl.job.operator import OperatorPrompts, PausedError
from labctl.records.events import Note, Prompt, Scheduled
from labctl.records.playlist import Playlist
from tests.support.virtual_time import DISK_FULL, MemoryDisk, VirtualClock, run_in_virtual_time

PROMPT = Prompt(text="Put it in.", choices={"skip": "skip it"})


class Operated:
    """An operator's prompts on a disk in memory. `carried_out` lists what the simulated bench was made to do."""

    def __init__(self, disk, attended):
        self.clock = VirtualClock()
        self.disk = disk
        self.carried_out = []
        bench = SimpleNamespace(carry_out=self.carried_out.append)
        self.operator = OperatorPrompts(disk.recorder(self.clock), self.clock, bench, attended)

    def open_session(self):
        self.operator.open_session(Playlist.of(Scheduled(place=0, steps=(), visit=1)))


async def waiting(call):
    """Start the call, and return its task once it has waited for an hour."""
    task = asyncio.create_task(call)
    await asyncio.sleep(3600)
    assert not task.done()
    return task


def check(scenario, *, attended=True, disk=None):
    async def main():
        it = Operated(disk or MemoryDisk(), attended)
        await scenario(it, it.operator)

    run_in_virtual_time(main())


def test_a_prompt_waits_for_its_own_confirmation_and_takes_only_one():
    async def scenario(it, operator):
        asking = await waiting(operator.ask(PROMPT))
        first = it.disk.of_type("prompt")[0]["id"]
        await operator.confirm(first)
        assert (await asking, len(it.carried_out)) == ("", 1)
        with pytest.raises(InputError, match="is not waiting"):
            await operator.confirm(first)

        await waiting(operator.ask(PROMPT))
        with pytest.raises(InputError, match="is not waiting"):
            await operator.confirm(first)
        assert [event["prompt"] for event in it.disk.of_type("confirmed")] == [first]

    check(scenario)


def test_a_resumed_run_reuses_no_prompts_id():
    async def scenario(it, operator):
        await operator.ask(PROMPT)
        await operator.ask(PROMPT)

    disk = MemoryDisk()
    check(scenario, attended=False, disk=disk)
    check(scenario, attended=False, disk=disk)
    assert len({event["id"] for event in disk.of_type("prompt")}) == 4


@pytest.mark.parametrize(("choice", "refusal"), [("keep", "no choice 'keep'.* or choose skip"), ("skip it", "alone")])
def test_a_wrong_choice_leaves_the_prompt_open_and_a_right_one_is_not_carried_out(choice, refusal):
    async def scenario(it, operator):
        asking = await waiting(operator.ask(PROMPT))
        with pytest.raises(InputError, match=refusal):
            await operator.confirm(operator.open_prompt.id, choice)
        await operator.confirm(operator.open_prompt.id, " skip ")
        assert (await asking, it.carried_out) == ("skip", [])
        assert [event["choice"] for event in it.disk.of_type("confirmed")] == ["skip"]

    check(scenario)


def test_a_choice_takes_a_name_where_the_job_allows_one():
    async def scenario(it, operator):
        checked = []
        asking = await waiting(operator.ask(PROMPT, lambda word, name: checked.append((word, name))))
        await operator.confirm(operator.open_prompt.id, "skip  tile 7 ")
        assert (await asking, checked) == ("skip tile 7", [("skip", "tile 7")])

    check(scenario)


def test_a_stopped_job_leaves_no_prompt_open():
    async def scenario(it, operator):
        asking = await waiting(operator.ask(PROMPT))
        asking.cancel()
        await asyncio.wait([asking])
        assert (operator.open_prompt, it.carried_out) == (None, [])

    check(scenario)


def test_a_simulated_operator_confirms_everything_but_a_pause():
    async def scenario(it, operator):
        it.open_session()
        assert await operator.ask(PROMPT) == ""
        operator.pause()
        holding = await waiting(operator.hold(PROMPT))
        assert operator.is_paused
        operator.pause("A second pause.")
        await operator.go_on()
        await holding
        assert not operator.is_paused
        assert not operator.pause_wanted.is_set()

    check(scenario, attended=False)


def test_going_on_confirms_no_prompt_but_a_pauses():
    async def scenario(it, operator):
        await waiting(operator.ask(PROMPT))
        await operator.go_on()
        assert operator.open_prompt

    check(scenario)


def test_only_a_session_can_be_paused_or_amended():
    async def scenario(it, operator):
        with pytest.raises(InputError, match="No session is running"):
            operator.pause()
        with pytest.raises(InputError, match="No session is running"):
            await operator.amend(lambda playlist: [])

    check(scenario)


def test_a_pause_cuts_a_wait_short_at_once():
    async def scenario(it, operator):
        it.open_session()
        await operator.wait_unless_paused(10)
        asyncio.get_running_loop().call_later(2, operator.pause)
        with pytest.raises(PausedError):
            await operator.wait_unless_paused(20)
        assert it.clock.now_s() == operator.pause_since_s == 12

    check(scenario)


def test_the_operator_can_call_off_their_own_pause_but_not_one_that_labctl_needs():
    async def scenario(it, operator):
        it.open_session()
        operator.pause()
        await operator.go_on()
        assert not operator.pause_wanted.is_set()

        operator.pause()
        operator.pause("The computer froze.", since_s=-3)
        operator.pause()
        await operator.go_on()
        assert operator.pause_wanted.is_set()
        assert (operator.pause_cause, operator.pause_since_s) == ("The computer froze.", -3)

    check(scenario)


def test_an_amendment_that_cannot_be_written_pauses_the_session_and_is_held():
    async def scenario(it, operator):
        it.open_session()
        it.disk.is_full = True
        with pytest.raises(LabError, match="not on disk yet"):
            await operator.amend(lambda playlist: [Note(text="first")])
        assert (operator.pause_wanted.is_set(), operator.pause_cause) == (True, DISK_FULL)
        it.disk.is_full = False
        await operator.note("second")
        assert [event["text"] for event in it.disk.of_type("note")] == ["first", "second"]

    check(scenario)


def test_with_no_person_there_a_failed_write_is_an_error_and_no_pause():
    async def scenario(it, operator):
        it.open_session()
        it.disk.is_full = True
        with pytest.raises(LabError, match=f"^{DISK_FULL}"):
            await operator.note("lost")
        assert not operator.pause_wanted.is_set()

    check(scenario, attended=False)


def test_a_job_wakes_even_if_its_confirmation_cannot_be_written():
    async def scenario(it, operator):
        asking = await waiting(operator.ask(PROMPT))
        it.disk.is_full = True
        with pytest.raises(LabError, match=DISK_FULL):
            await operator.confirm(operator.open_prompt.id)
        await asking

    check(scenario)
