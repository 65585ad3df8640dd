"""The daemon's commands, each defined once for every face."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from .. import plugins
from ..address import lit_mark
from ..desk import Desk
from ..errors import InputError, LabError
from ..job import Plan, Request
from ..records.journal import Line
from ..records.ledger import Ledger
from ..records.recorder import replay
from ..records.runfolder import JOURNAL_FILE, run_folders
from ..settings import validated
from ..study.folder import Setup, read_rig, read_setup
from ..study.rig import Rig
from ..version import __version__
from . import chores
from .hardware import Hardware
from .outlook import outlook
from .runner import Runner, check_request, explain
from .worker import Merged, Worker, end_workers

Json = dict[str, Any]
_log = logging.getLogger(__name__)


class Lab:
    def __init__(self, study: Path) -> None:
        self.study = study
        self.leaving = False
        self._hardware: Hardware | None = None
        self._runner: Runner | None = None
        self._running: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()  # commands that touch the rig go one at a time
        self._job_worker, self._fit_worker = Worker(), Worker()
        self._refits = Merged(self._refit)
        self._fit: Json | None = None

    @property
    def _active(self) -> Runner | None:
        return self._runner if self._running and not self._running.done() else None

    @property
    def busy(self) -> bool:
        return bool(self._active) or self._refits.busy or self._turn.locked() or self._left_lit

    @property
    def _left_lit(self) -> bool:
        return not self._active and lit_mark(self.study).exists()

    def status(self) -> Json:
        prompt = self._active.job.desk.open_prompt if self._active else None
        is_paused = self._active and self._active.job.desk.is_paused
        return {
            "pid": os.getpid(),
            "version": __version__,
            "state": "paused"
            if prompt and is_paused
            else "waiting"
            if prompt
            else "running"
            if self._active
            else "idle",
            "simulated": self._hardware.rig.simulated if self._hardware else None,
            "run": self._runner.folder.name if self._runner else None,
            "last_event": self._runner.recorder.stored if self._runner else 0,
            "problem": self._runner.problem if self._runner else "",
            "left_lit": self._left_lit,
            "prompt": prompt.model_dump() if prompt else None,
            "pausing": bool(self._active and self._active.job.desk.pause_wanted.is_set()),
            "observer": self._active.request.observer if self._active else "",
            "refitting": self._refits.busy,
            "fit": self._fit,
        }

    async def check(self) -> Json:
        async with self._turn:
            self._refuse_if_busy()
            setup = await asyncio.to_thread(read_setup, self.study)
            instruments = await (await self._hardware_for(setup.rig)).connect()
            return {"instruments": instruments, **await asyncio.to_thread(outlook, setup)}

    async def start(self, request: Request) -> Json:
        async with self._turn:
            self._refuse_if_busy()
            setup, plan = await asyncio.to_thread(self._prepare, request)
            hardware = await self._hardware_for(setup.rig)
            instruments = await hardware.connect() if plan.needs_instruments else {}
            observer = None
            if request.simulate and hardware.bench:
                observer = await asyncio.to_thread(hardware.bench.observer, request.observer)
            self._runner = await asyncio.to_thread(Runner, request, plan, setup, hardware, self._job_worker, observer)
            self._running = asyncio.create_task(self._run(self._runner, instruments))
            return {"run": self._runner.folder.name, "after": self._runner.recorder.stored}

    def _prepare(self, request: Request) -> tuple[Setup, Plan]:
        setup = read_setup(self.study)
        check_request(request, setup)
        try:
            protocol = plugins.find("protocols", request.job)
        except ValueError as error:
            raise InputError(str(error)) from error
        validated(protocol.options, request.options, request.job)
        return setup, protocol.load()(setup, Ledger(setup), request)

    async def _run(self, runner: Runner, instruments: dict[str, str]) -> None:
        await runner.run(instruments)
        if runner.job.desk.ratings and not self.leaving:
            self._refits.request()

    async def _refit(self) -> None:
        try:
            self._fit = await self._fit_worker.run(chores.refit, self.study)
        except Exception as error:
            self._fit = {"error": str(explain(error))}

    async def events(self, run: str, after: int) -> AsyncIterator[list[Line]]:
        if self._runner and self._runner.folder.name == run:
            return self._runner.recorder.follow(after)
        for folder in await asyncio.to_thread(run_folders, self.study):
            if folder.name == run:
                return replay(folder / JOURNAL_FILE, after)
        raise InputError(f"This study has no run {run!r}. Its runs are the folders under runs/.")

    @property
    def desk(self) -> Desk:
        if not self._active or self._active.ending:
            raise InputError("No job is running, so nothing was recorded.")
        return self._active.job.desk

    async def answer(self, trial: int, rating: float) -> None:
        """A retry of a stored answer succeeds even when its session has ended meanwhile."""
        if self._active or not self._runner or self._runner.job.desk.ratings.get(trial) != rating:
            await self.desk.answer(trial, rating)

    async def stop(self) -> Json:
        async with self._turn:
            return await self._stop()

    async def _stop(self) -> Json:
        runner = self._active
        if runner is None or self._running is None:
            return {"stopped": None}
        runner.stop()
        await asyncio.shield(self._running)
        if not runner.dark:
            raise LabError(runner.problem)
        return {"stopped": runner.folder.name}

    async def off(self) -> Json:
        """Needs no study.toml, and no rig.toml either while the daemon holds the rig."""
        async with self._turn:
            stopped = await self._stop()
            try:
                hardware = await self._hardware_for(await asyncio.to_thread(read_rig, self.study))
            except InputError as error:
                if self._hardware is None:
                    raise InputError(
                        f"{error}\nNo lamp was darkened. Mend that, and run `labctl off` again."
                    ) from error
                hardware = self._hardware
            await hardware.darken()
            if self._left_lit:
                raise LabError("rig.toml is now simulated, and THE REAL LAMPS MAY STILL BE ON. Restore their ports.")
            return stopped | {"dark": True, "simulated": hardware.rig.simulated}

    async def close(self) -> None:
        self.leaving = True
        try:
            await self.stop()
        except LabError as error:
            _log.error("%s", error)
        self._refits.cancel()
        end_workers()
        if self._hardware:
            await self._hardware.close()

    def _refuse_if_busy(self) -> None:
        if self.leaving:
            raise LabError("The daemon is shutting down. Run the command again.")
        if self._active:
            raise LabError(
                f"{self._active.folder.name} is running. Follow it with `labctl watch`, or end it with `labctl stop`."
            )

    async def _hardware_for(self, rig: Rig) -> Hardware:
        if self._hardware and self._hardware.rig != rig:
            await self._hardware.close()
            self._hardware = None
        if self._hardware is None:
            hardware = Hardware(rig, self.study)
            await hardware.open()
            self._hardware = hardware
        return self._hardware
