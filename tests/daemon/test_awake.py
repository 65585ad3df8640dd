"""Keeping the computer awake, with Windows' call acted out."""

import ctypes
import sys
from types import SimpleNamespace

from labctl.daemon.awake import keep_awake


def test_the_computer_is_kept_awake_for_a_job_and_no_longer(monkeypatch):
    states = []
    kernel32 = SimpleNamespace(SetThreadExecutionState=lambda state: states.append(state.value))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    with keep_awake(display=True):
        assert states == [0x80000003]  # ES_CONTINUOUS, ES_DISPLAY_REQUIRED and ES_SYSTEM_REQUIRED, of winbase.h
    assert states[1:] == [0x80000000]
