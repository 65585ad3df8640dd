"""What the daemon holds and does: the rig, one job at a time, the pad and the refits."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .. import plugins
from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..job import Job, Plan, Request
from ..job.manual_commands import ManualCommand
from ..job.operator import OperatorPrompts
from ..messages.replies import Broker, Darkened, Json, Paired, Started, Status, Stopped
from ..records.amendments import Amendment, amend_afterwards, note_afterwards
from ..records.events import Event
from ..records.inventory import take_inventory
from ..records.journal import JournalLine
from ..records.ledger import Ledger
from ..records.ledger_file import LedgerFile
from ..records.recorder import replay
from ..records.runfolder import same_observer
from ..records.study_status import forecast
from ..settings import validated
from ..study.daemon_address import Address
from ..study.folder import Setup, read_rig, read_setup
from ..study.paths import lit_mark
from ..study.rig import Rig
from ..version import __version__
from . import worker_tasks
from .awake import awake
from .darkening import LitMark, count_left_lit, darken_lamps
from .hardware import Hardware
from .holds import Holds
from .pairing import PadHost
from .reader_log import remarks_on_files
from .runner import Runner, check_request, explain
from .worker import Merged, Worker, end_workers

if TYPE_CHECKING:
    from ..job.voice import Voice

T = TypeVar("T")
_LOOK_AT_HOLDS_EVERY_S = 0.25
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
        self._holds = Holds()
        self.address: Address | None = None
        self.before_real_light: Callable[[], None] = lambda: None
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
        prompt = job.operator.open_prompt if job else None
        is_paused = job and (job.reconnector.trouble or (prompt and job.operator.is_paused))
        return {
            "pid": os.getpid(),
            "version": __version__,
            "state": "idle" if not job else "paused" if is_paused else "waiting" if prompt else "running",
            "trouble": job.reconnector.trouble if job else "",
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
            "pausing": bool(job and job.operator.pause_wanted.is_set()),
            "observer": latest.request.observer if latest and job else "",
            "time_s": job.clock.now_s() if job else None,
            "speed": job.clock.speed if job else None,
            "ceiling_lux": job.lamps.ceiling_lux if job else None,
            "drives": job.lamps.drives if job else None,
            "pad": self._pads.state if job else None,
            "refitting": self._refits.busy,
            "fit": self._fit,
            "mqtt": self.broker,
        }

    async def recover(self) -> None:
        """What a crash left lit goes dark before anything is asked of the daemon."""
        try:
            if self._left_lit:
                await self.stop()
        except Exception as error:
            _log.error("%s", explain(error))

    async def check(self) -> Json:
        async with self._turn:
            self._refuse_if_busy()
            setup = await asyncio.to_thread(read_setup, self.study)
            instruments = await (await self._hardware_for(setup.rig)).connect(setup.rig.instruments)
            mended = await self._mend_files()
            sound = {}
            if voice := await self._voice_for(setup):
                sound = {"sound_problem": await voice.connect()}
                await voice.close()
            return {
                "instruments": instruments,
                "unconfirmed": setup.rig.silent_lamps,
                "mqtt": await self._broker_tried() if setup.rig.mqtt else None,
                "mended": mended,
                **sound,
                **await asyncio.to_thread(forecast, setup),
            }

    async def _mend_files(self) -> list[str]:
        """Bring the ledger, and each run's journal and HDF5 file, up to the fullest record. Say what was done."""
        done = [await asyncio.to_thread(LedgerFile(self.study).mend)]
        for run in (await asyncio.to_thread(take_inventory, self.study)).runs:
            if not run.needs_mending:
                continue
            try:
                done += await self._job_worker.run(worker_tasks.mend_run, run.folder)
            except (LabError, OSError) as error:  # a viewer may hold a file, and the rest can still be checked
                done.append(f"runs/{run.folder.name} could not be brought up to date. {explain(error)}")
        if self._runner:
            self._runner.files_problem = ""
        return [*filter(None, done)]

    async def _broker_tried(self) -> Broker | None:
        """The bridge needs a moment to see a changed rig.toml, and to try its broker."""
        for tenths in range(30):
            if tenths > 3 and self.broker and (self.broker["connected"] or self.broker["problem"]):
                break
            await asyncio.sleep(0.1)
        return self.broker

    async def _voice_for(self, setup: Setup) -> "Voice | None":
        from ..job.voice import Voice  # here, so that going dark never depends on a sound library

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
        if setup.rig.has_real_lamps and plan.instruments is None:
            await asyncio.to_thread(self.before_real_light)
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
        self._holds.begin(hold)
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
        ledger = Ledger(setup)
        ledger.file.mend()
        plan: Plan = protocol.load()(setup, ledger, request)
        return plan.setup or setup, plan

    async def _run(self, runner: Runner, instruments: dict[str, str]) -> None:
        watch = asyncio.create_task(self._stop_once_abandoned(runner))
        with awake(display=runner.has_person):
            await runner.run(instruments)
        watch.cancel()
        if not runner.problem:
            self._pads.forget(runner.job)
        if runner.job.responses.ratings and not self.leaving:
            self._refits.request()

    async def _stop_once_abandoned(self, runner: Runner) -> None:
        while runner.plan.takes_manual_commands:
            await asyncio.sleep(_LOOK_AT_HOLDS_EVERY_S)
            if self._holds.is_abandoned:
                runner.stop()

    async def _refit(self) -> None:
        try:
            self._fit = await self._fit_worker.run(worker_tasks.refit, self.study)
        except Exception as error:
            self._fit = {"error": str(explain(error))}

    async def events(self, run: str, after: int) -> AsyncIterator[list[JournalLine]]:
        if self._runner and self._runner.folder.name == run:
            return self._runner.recorder.follow(after)
        if stored := (await asyncio.to_thread(take_inventory, self.study)).named(run):
            return replay(stored.folder, after)
        raise InputError(f"This study has no run {run[:100]!r}. Name one of the folders under runs/.")

    @property
    def job(self) -> Job:
        if not self._active or self._active.ending:
            raise InputError("No job is running, so nothing was recorded.")
        return self._active.job

    @property
    def operator(self) -> OperatorPrompts:
        return self.job.operator

    async def answer(self, trial: int, rating: float, source: str = "client") -> None:
        """A retry of a stored answer succeeds even when its session has ended meanwhile."""
        is_retry = self._runner and self._runner.job.responses.ratings.get(trial) == rating
        await (self._runner.job if self._runner and is_retry else self.job).responses.answer(trial, rating, source)

    async def amend(self, amendment: Amendment, session: str = "") -> Sequence[Event]:
        """Amend the running session, or one that is named by its run or its observer."""
        if self._is_running(session):
            return await self.operator.amend(amendment)
        events = await self._afterwards(session, lambda run: amend_afterwards(run, amendment))
        self._refits.request()
        return events

    async def note(self, text: str, session: str) -> None:
        if self._is_running(session):
            await self.operator.note(text)
        else:
            await self._afterwards(session, lambda run: note_afterwards(run, text))

    def _is_running(self, session: str) -> bool:
        names = (self._active.folder.name, self._active.request.observer) if self._active else ()
        return not session or any(same_observer(session, name) for name in names)

    async def _afterwards(self, session: str, change: Callable[[Path], T]) -> T:
        async with self._turn:
            self._refuse_if_busy()
            inventory = await asyncio.to_thread(take_inventory, self.study)
            run = inventory.named_session(session, read_rig(self.study).simulated).folder
            result = await asyncio.to_thread(change, run)
            await self._job_worker.run(worker_tasks.export_run, run)
            return result

    def sound_check(self) -> None:
        if not (self.job.responses.voice and self.operator.open_prompt):
            raise InputError("The sound check plays only while a session with a voice waits for you.")
        self.job.responses.voice.say("check")

    async def order(self, order: ManualCommand, run: str = "", hold: str = "") -> Json:
        """A script names its run, so that its next order cannot undo someone's `off`."""
        async with self._turn:
            if self._holds.is_abandoned:
                await self._stop()
            if self._holds.is_let_go(hold) or (run and not (self._active and self._active.folder.name == run)):
                raise LabError("That manual control has been ended, and its lamps darkened. Nothing was done.")
            if began := not (self._active and self._active.plan.takes_manual_commands):
                await self._start(Request(job="manual", options={"by_hand": False}), hold)
            assert self._runner is not None
            job, order = self._runner.job, self._holds.admit(order, hold)
        try:
            reply = await job.manual_commands.give(order)
        except InputError:
            async with self._turn:  # a lone order that is refused leaves the rig as free as it was
                if began and job.manual_commands.given == 1 and self._runner.job is job:
                    await self._stop()
            raise
        self._holds.note_done(order)
        return {"run": job.name, "simulated": job.setup.rig.simulated} | reply

    async def pair_pad(self, host: str, port: int) -> Paired:
        async with self._turn:
            if not (self._active and self._active.has_person):
                raise InputError(NO_SESSION_FOR_PAD)
            return await self._pads.pair(self.job, host, port)

    async def stop(self, hold: str = "") -> Stopped:
        """End the job, and darken what a crash left lit. With a `hold`, end only a job that rests on it."""
        async with self._turn:
            if hold:
                return await self._stop() if self._holds.let_go(hold) else {"stopped": None}
            if self._left_lit:
                await self._darken(ends_others=False)
            return await self._stop()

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
        """End any job and darken every lamp, even one that another study's daemon holds."""
        async with self._turn:
            stopped = await self._stop()
            rig = await self._darken(ends_others=True)
            return {**stopped, "dark": True, "unconfirmed": rig.silent_lamps, "simulated": rig.simulated}

    async def _darken(self, *, ends_others: bool) -> Rig:
        """Darken the rig. It needs no study.toml, and no rig.toml either while the daemon holds the lamps."""
        try:
            rig = await asyncio.to_thread(read_rig, self.study)
        except InputError as error:
            if self._hardware is None:
                raise InputError(f"{error}\nNO LAMP WAS DARKENED. Mend that, and run `labctl off` again.") from error
            rig = self._hardware.rig
        if self._left_lit and not rig.has_real_lamps:
            raise LabError("rig.toml has no real lamps now, and THE REAL LAMPS MAY STILL BE ON. Restore them.")
        await self._release_unless(rig)
        left_lit = LitMark(self.study, rig).period()
        if self._hardware:
            await self._hardware.darken()
        elif rig.has_real_lamps:
            await darken_lamps(rig, self.study, ends_others=ends_others)
        await count_left_lit(self.study, left_lit)
        return rig

    async def leave(self) -> None:
        self.leaving = True
        try:
            async with self._turn:
                await self._stop()
        except LabError as error:
            _log.error("%s", error)

    async def close(self) -> None:
        await self.leave()
        self._refits.cancel()
        end_workers()
        await self._pads.close()
        async with self._turn:
            await self._release_unless(None)

    def _refuse_if_busy(self) -> None:
        if self.leaving:
            raise LabError("The daemon is shutting down. Run the command again.")
        if self._active:
            raise BusyError(
                f"{self._active.folder.name} is running. Follow it with `labctl watch`, or end it with `labctl stop`."
            )

    async def _release_unless(self, rig: Rig | None) -> None:
        if self._hardware and self._hardware.rig != rig:
            await self._hardware.close()
            self._hardware = None

    async def _hardware_for(self, rig: Rig) -> Hardware:
        await self._release_unless(rig)
        if self._hardware is None:
            hardware = Hardware(rig, self.study, self.address)
            await hardware.open()
            self._hardware = hardware
        if self._left_lit and rig.has_real_lamps:
            await self._darken(ends_others=False)
        return self._hardware
