"""What the daemon holds and does: the rig, one job at a time, the pad and the refits."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .. import plugins
from ..address import lit_mark
from ..desk import Desk
from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..job import Job, Plan, Request
from ..orders import Order
from ..overview import outlook
from ..records.amendments import note_afterwards, void_afterwards
from ..records.journal import Line
from ..records.ledger import Ledger, count_time_left_lit
from ..records.recorder import replay
from ..records.runfolder import BEHIND_MARK, JOURNAL_FILE, RUNS_FOLDER, named_session, run_folders, same_observer
from ..replies import Broker, Darkened, Json, Paired, Started, Status, Stopped
from ..settings import validated
from ..study.folder import Setup, read_rig, read_setup
from ..study.rig import Rig
from ..version import __version__
from . import chores
from .awake import awake
from .hardware import Hardware
from .pairing import PadHost
from .remarks import remarks_on_files
from .runner import Runner, check_request, explain
from .worker import Merged, Worker, end_workers

if TYPE_CHECKING:
    from ..voice import Voice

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
        self._pads = PadHost()
        self._hold = ""  # under which the latest job began
        self._let_go = deque[str](maxlen=100)  # since an order may be overtaken by its sender's `stop`
        self.broker: Broker | None = None
        self.on_start: Callable[[Started], None] = lambda started: None

    @property
    def _active(self) -> Runner | None:
        return self._runner if self._running and not self._running.done() else None

    @property
    def busy(self) -> bool:
        return bool(self._active) or self._refits.busy or self._turn.locked() or self._left_lit

    @property
    def _left_lit(self) -> bool:
        return not self._active and lit_mark(self.study).exists()

    def status(self) -> Status:
        latest, job = self._runner, self._active and self._active.job
        prompt = job.desk.open_prompt if job else None
        is_paused = job and (job.outages.trouble or (prompt and job.desk.is_paused))
        return {
            "pid": os.getpid(),
            "version": __version__,
            "state": "idle" if not job else "paused" if is_paused else "waiting" if prompt else "running",
            "trouble": job.outages.trouble if job else "",
            "simulated": self._hardware.rig.simulated if self._hardware else None,
            "instruments": self._hardware.health if self._hardware else {},
            "run": latest.folder.name if latest else None,
            "job": latest.request.job if latest else None,
            "last_event": latest.recorder.stored if latest else 0,
            "problem": (latest.problem or latest.recorder.failure or latest.files_problem * (not job))
            if latest
            else "",
            "left_lit": self._left_lit,
            "prompt": prompt.model_dump() if prompt else None,
            "pausing": bool(job and job.desk.pause_wanted.is_set()),
            "observer": latest.request.observer if latest and job else "",
            "time_s": job.clock.now_s() if job else None,
            "speed": job.clock.speed if job else None,
            "ceiling_lux": job.cabinets.ceiling_lux if job else None,
            "drives": job.cabinets.drives if job else None,
            "pad": self._pads.state if job else None,
            "refitting": self._refits.busy,
            "fit": self._fit,
            "mqtt": self.broker,
        }

    async def recover(self) -> None:
        """What a crash left lit goes dark before anything is asked of the daemon."""
        try:
            if self._left_lit:
                await self.off()
        except Exception as error:
            _log.error("%s", explain(error))

    async def check(self) -> Json:
        async with self._turn:
            self._refuse_if_busy()
            setup = await asyncio.to_thread(read_setup, self.study)
            instruments = await (await self._hardware_for(setup.rig)).connect(setup.rig.instruments)
            await self._catch_up_files()
            sound = {}
            if voice := await self._voice_for(setup):
                sound = {"sound_problem": await voice.connect()}
                await voice.close()
            return {
                "instruments": instruments,
                "unconfirmed": setup.rig.silent_lamps,
                "mqtt": await self._broker_tried() if setup.rig.mqtt else None,
                **sound,
                **await asyncio.to_thread(outlook, setup),
            }

    async def _catch_up_files(self) -> None:
        for mark in (self.study / RUNS_FOLDER).glob(f"*/{BEHIND_MARK}"):
            await self._job_worker.run(chores.export_run, mark.parent)
        if self._runner:
            self._runner.files_problem = ""

    async def _broker_tried(self) -> Broker | None:
        """The bridge needs a moment to see a changed rig.toml, and to try its broker."""
        for tenths in range(30):
            if tenths > 3 and self.broker and (self.broker["connected"] or self.broker["problem"]):
                break
            await asyncio.sleep(0.1)
        return self.broker

    async def _voice_for(self, setup: Setup) -> "Voice | None":
        from ..voice import Voice  # here, so that going dark never depends on a sound library

        return (
            await asyncio.to_thread(Voice, self.study)
            if setup.study.has_observers and setup.study.session.voice
            else None
        )

    async def start(self, request: Request, hold: str = "") -> Started:
        async with self._turn:
            return await self._start(request, hold)

    async def _start(self, request: Request, hold: str) -> Started:
        self._refuse_if_busy()
        with remarks_on_files() as remarks:
            setup, plan = await asyncio.to_thread(self._prepare, request)
        hardware = await self._hardware_for(setup.rig)
        usual = (*setup.rig.cabinets.names, "meter")
        instruments = await hardware.connect(usual if plan.instruments is None else plan.instruments)
        observer = None
        if request.simulate and hardware.bench:
            observer = await asyncio.to_thread(hardware.bench.observer, request.observer)
        voice = await self._voice_for(setup) if plan.is_session and not observer else None
        await self._pads.close()
        runner = await asyncio.to_thread(Runner, request, plan, setup, hardware, self._job_worker, observer, voice)
        if plan.resumes:
            self._pads.resume(runner.job)
        self._runner, self._running = runner, asyncio.create_task(self._run(runner, instruments))
        self._hold = hold
        self.on_start(started := Started(run=runner.folder.name, after=runner.recorder.stored))
        return started | {"remarks": remarks} if remarks else started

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
        with awake(display=runner.has_person):
            await runner.run(instruments)
        if not runner.problem:
            self._pads.forget(runner.job)
        if runner.job.booth.ratings and not self.leaving:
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
        raise InputError(f"This study has no run {run[:100]!r}. Name one of the folders under runs/.")

    @property
    def job(self) -> Job:
        if not self._active or self._active.ending:
            raise InputError("No job is running, so nothing was recorded.")
        return self._active.job

    @property
    def desk(self) -> Desk:
        return self.job.desk

    async def answer(self, trial: int, rating: float, source: str = "client") -> None:
        """A retry of a stored answer succeeds even when its session has ended meanwhile."""
        is_retry = self._runner and self._runner.job.booth.ratings.get(trial) == rating
        await (self._runner.job if self._runner and is_retry else self.job).booth.answer(trial, rating, source)

    async def amend(self, trial: int, reason: str, session: str, *, repeat: bool, whole: bool = False) -> None:
        """In the running session or, for a void, in one that is named by its run or its observer."""
        if repeat or self._is_running(session):
            await self.desk.amend(trial, reason, repeat=repeat, whole=whole)
        else:
            await self._afterwards(session, lambda run: void_afterwards(run, trial, reason, whole))
            self._refits.request()

    async def note(self, text: str, session: str) -> None:
        if self._is_running(session):
            await self.desk.note(text)
        else:
            await self._afterwards(session, lambda run: note_afterwards(run, text))

    def _is_running(self, session: str) -> bool:
        names = (self._active.folder.name, self._active.request.observer) if self._active else ()
        return not session or any(same_observer(session, name) for name in names)

    async def _afterwards(self, session: str, change: Callable[[Path], None]) -> None:
        async with self._turn:
            self._refuse_if_busy()
            run = await asyncio.to_thread(named_session, self.study, session, read_rig(self.study).simulated)
            await asyncio.to_thread(change, run)
            await self._job_worker.run(chores.export_run, run)

    def sound_check(self) -> None:
        if not (self.job.booth.voice and self.desk.open_prompt):
            raise InputError("The sound check plays only while a session with a voice waits for you.")
        self.job.booth.voice.say("check")

    async def order(self, order: Order, run: str = "", hold: str = "") -> Json:
        """A script names its run, so that its next order cannot undo someone's `off`."""
        async with self._turn:
            if hold in self._let_go or (run and not (self._active and self._active.folder.name == run)):
                raise LabError("That manual control has been ended, and its lamps darkened. Nothing was done.")
            if began := not (self._active and self._active.plan.takes_orders):
                await self._start(Request(job="manual", options={"by_hand": False}), hold)
            assert self._runner is not None
            job = self._runner.job
        try:
            return {"run": job.name, "simulated": job.setup.rig.simulated} | await job.orders.give(order)
        except InputError:
            async with self._turn:  # a lone order that is refused leaves the rig as free as it was
                if began and job.orders.given == 1 and self._runner.job is job:
                    await self._stop()
            raise

    async def pair_pad(self, host: str, port: int) -> Paired:
        async with self._turn:
            if not (self._active and self._active.has_person):
                raise InputError(NO_SESSION_FOR_PAD)
            return await self._pads.pair(self.job, host, port)

    async def stop(self, hold: str = "") -> Stopped:
        async with self._turn:
            self._let_go += filter(None, [hold])
            return await self._stop() if hold in ("", self._hold) else {"stopped": None}

    async def _stop(self) -> Stopped:
        runner = self._active
        if runner is None or self._running is None:
            return {"stopped": None}
        runner.stop()
        await asyncio.shield(self._running)
        if not runner.dark:
            raise LabError(runner.problem)
        return {"stopped": runner.folder.name}

    async def off(self) -> Darkened:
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
                hardware = await self._hardware_for(self._hardware.rig)
            await hardware.darken()
            if self._left_lit:
                raise LabError("rig.toml has no real lamps now, and THE REAL LAMPS MAY STILL BE ON. Restore them.")
            return {
                **stopped,
                "dark": True,
                "unconfirmed": hardware.rig.silent_lamps,
                "simulated": hardware.rig.simulated,
            }

    async def leave(self) -> None:
        self.leaving = True
        try:
            await self.stop()
        except LabError as error:
            _log.error("%s", error)

    async def close(self) -> None:
        await self.leave()
        self._refits.cancel()
        end_workers()
        await self._pads.close()
        if self._hardware:
            await self._hardware.close()

    def _refuse_if_busy(self) -> None:
        if self.leaving:
            raise LabError("The daemon is shutting down. Run the command again.")
        if self._active:
            raise BusyError(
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
        if self._left_lit and rig.cabinets.names and not rig.has_bench:
            began_unix_s = lit_mark(self.study).stat().st_mtime
            await self._hardware.darken()
            await asyncio.to_thread(count_time_left_lit, self.study, began_unix_s)
        return self._hardware
