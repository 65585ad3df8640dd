"""An event loop whose time passes at once, with a clock and a recorder for it. Nothing here uses a thread or a disk."""

import asyncio
import json
import selectors
from pathlib import Path
from unittest import mock

from labctl.clock import RunningClock
from labctl.errors import LabError
from labctl.records.journal import Journal
from labctl.records.recorder import Recorder

DISK_FULL = "The disk is full."


class _JumpingSelector(selectors.SelectSelector):
    def __init__(self, now_s):
        super().__init__()
        self.now_s = now_s

    def select(self, timeout=None):
        assert timeout is not None, "Every task waits for something that will never happen."
        self.now_s += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """When every task waits, it jumps to the next timer. Work for a thread runs in the loop, and takes `write_s`."""

    def __init__(self, start_s):
        self._jumping_selector = _JumpingSelector(start_s)
        self._one_at_a_time = asyncio.Lock()
        self.write_s = 0
        super().__init__(self._jumping_selector)

    def time(self):
        return self._jumping_selector.now_s

    def run_in_executor(self, executor, function, *args):
        async def work():
            async with self._one_at_a_time:
                await asyncio.sleep(self.write_s)
                return function(*args)

        return self.create_task(work())


def run_in_virtual_time(coroutine, start_s=0.0):
    with asyncio.Runner(loop_factory=lambda: VirtualLoop(start_s)) as runner:
        return runner.run(coroutine)


def slow_the_disk(write_s):
    asyncio.get_running_loop().write_s = write_s


class VirtualClock(RunningClock):
    def now_s(self):
        return asyncio.get_running_loop().time()


class MemoryDisk:
    """A journal in memory, whose writes can be made to fail. `events` holds what is stored, as a client sees it."""

    def __init__(self, folder=Path()):
        self.journal = Journal.in_memory(folder / "journal.sqlite")
        self.events = []
        self.is_full = False
        self.on_stored = lambda event: None

    def recorder(self, clock):
        """Make a real recorder that writes here."""
        writer = mock.Mock(append=self._append, last_number=self.journal.last_number)
        with mock.patch("labctl.records.recorder.Journal", return_value=writer):
            return Recorder(self.journal.path, clock)

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def _append(self, rows):
        if self.is_full and rows:
            raise LabError(DISK_FULL)
        self.journal.append(rows)
        for line in self.journal.lines(after=len(self.events)):
            self.events.append(json.loads(line.json))
            self.on_stored(self.events[-1])
