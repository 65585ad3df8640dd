"""Heavy work beside the loop: a worker process, and background work whose queued requests merge."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from ..errors import LabError

P = ParamSpec("P")
T = TypeVar("T")


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the daemon's to handle
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Worker:
    """One process for heavy work, which starts when it is first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in the process, and return its result."""
        if self._pool is None:
            # For the child to inherit: on matrices this small, more threads are several times slower.
            os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_process)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, partial(function, *args, **kwargs))
        except BrokenExecutor as error:
            self._pool = None
            raise LabError("The worker process died, perhaps for lack of memory. Try again.") from error


def end_workers() -> None:
    """End every worker process. What they write is replaced in one step, so cutting them short loses nothing."""
    for process in multiprocessing.active_children():
        process.terminate()


class CoalescedWork:
    """Background work that runs once more after any number of requests that came while it was busy."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._wanted = False
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def request(self) -> None:
        """Have the work done, now or as soon as its current round ends."""
        self._wanted = True
        if not self.busy:
            self._task = asyncio.create_task(self._work_while_wanted())

    async def _work_while_wanted(self) -> None:
        while self._wanted:
            self._wanted = False
            await self._work()

    async def finished(self) -> None:
        """Wait until all that was requested has been done."""
        if self._task:
            await self._task

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
