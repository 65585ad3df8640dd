"""What Windows does otherwise, acted out here."""

import asyncio
import ctypes
import itertools
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest
from helpers import make_brief, open_lab

from labctl.cli.keyboard import Keyboard
from labctl.daemon.awake import awake
from labctl.errors import LabError
from labctl.files import replacing


def refuse_replacing(monkeypatch, is_held):
    def replace(draft, path, usual=Path.replace):
        if is_held(Path(path)):
            raise PermissionError(13, "Access is denied")
        return usual(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("labctl.files._HELD_FOR_S", (0, 0, 0))


def test_a_file_that_is_held_for_a_moment_is_replaced_and_one_that_stays_held_is_kept(tmp_path, monkeypatch):
    holds, file = iter([True, True, False, True, True, True]), tmp_path / "table.csv"
    refuse_replacing(monkeypatch, lambda path: next(holds))
    with replacing(file) as draft:
        draft.write_text("first")
    with pytest.raises(LabError, match="Close any program that has it open"), replacing(file) as draft:
        draft.write_text("second")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["first"]


def test_a_viewer_that_holds_the_hdf5_file_stops_no_session_and_check_writes_it_later(tuned, monkeypatch):
    make_brief(tuned)
    held = {"run.h5"}
    refuse_replacing(monkeypatch, lambda path: path.name in held)

    async def main():
        async with open_lab(tuned) as lab:
            lab._job_worker = SimpleNamespace(run=asyncio.to_thread)  # here, where the file is held
            result = await lab.do("run", observer="A", simulate=True, speed=1000)
            await asyncio.sleep(0.01)
            assert "are behind its journal" in lab.status()["problem"]
            held.clear()
            await lab.check()
            assert not lab.status()["problem"]
            return result

    result = asyncio.run(main())
    with h5py.File(tuned / "runs" / result["run"] / "run.h5") as file:
        assert (file.attrs["outcome"], file["trials/scored"][()].sum()) == ("done", 28)


def test_the_computer_is_kept_awake_for_a_job_and_no_longer(monkeypatch):
    states = []
    kernel32 = SimpleNamespace(SetThreadExecutionState=lambda state: states.append(state.value))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    with awake(display=True):
        assert states == [0x80000003]  # ES_CONTINUOUS, ES_DISPLAY_REQUIRED and ES_SYSTEM_REQUIRED, of winbase.h
    assert states[1:] == [0x80000000]


def test_the_console_drops_digits_that_were_left_from_an_earlier_trial(monkeypatch):
    keyboard, keys = Keyboard(), iter("7\xe0K,6\b5\r1|0\r")  # with a left arrow, and a new cue at the bar

    def getwch():
        if (key := next(keys)) == "|":
            keyboard.forget_typing()
        return key if key != "|" else next(keys)

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(kbhit=lambda: True, getwch=getwch))
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr("os.isatty", lambda descriptor: True)
    assert [*itertools.islice(keyboard.lines(), 2)] == ["7,5", "0"]
