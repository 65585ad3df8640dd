"""What the daemon holds and does: the rig, one job at a time, the pad and the refits.

The lab is in one of these states:

    idle      No job runs. The latest runner is kept, for its status, its events and a retry of its last answer.
    running   A job runs, and another is refused. It ends by itself, or by `stop` or `off`.
    left lit  No job runs, but the lit mark says that real lamps may be on: a daemon died, or darkening failed.
              They are darkened when the daemon starts, by `stop` and `off`, and before the rig is next used.
    leaving   The daemon is shutting down, and refuses every new job.

Commands that touch the rig take `_rig_lock`, and so go one at a time. Answers and `status` never wait for it.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ..errors import NO_SESSION_FOR_PAD, BusyError, InputError, LabError
from ..job import Job, Plan, Request
from ..job.manual_commands import ManualCommand
from ..job.operator import OperatorPrompts
from ..messages.replies import Asked, Broker, Darkened, Json, Paired, Started, Status, Stopped, status_without_daemon
from ..records.amendments import Amendment, amend_afterwards, note_afterwards
from ..records.events import Event
from ..records.inventory import take_inventory
from ..records.journal import JournalLine
from ..records.recorder import replay
from ..records.runfolder import same_observer
from ..records.study_status import forecast
from ..study.daemon_address import Address
from ..study.folder import read_rig, read_setup
from ..study.paths import lit_mark
from ..study.rig import Rig
from ..trials.questions import ACCEPTED
from ..version import __version__
from . import worker_tasks
from .awake import keep_awake
from .darkening import LitMark, count_left_lit, darken_lamps
from .failures import explain
from .hardware import Hardware
from .holds import Holds
from .job_status import add_latest_run, add_running_job
from .pairing import PadHost
from .preparation import check_feasible, load_voice, mend_files, plan_job, simulated_observer
from .reader_log import capture_reader_log
from .runner import Runner
from .worker import CoalescedWork, Worker, end_workers

T = TypeVar("T")
_LOOK_AT_HOLDS_EVERY_S = 0.25
_LOOK_AT_BROKER_EVERY_S = 0.1
_LEAST_LOOKS_AT_BROKER = 4
_MOST_LOOKS_AT_BROKER = 30
_log = logging.getLogger(__name__)


class Lab:
    """One study's rig and jobs. HTTP and MQTT commands both end up here."""

    def __init__(self, study: Path) -> None:
        self.study = study
        self.leaving = False
        # The server sets these two, and the MQTT bridge the next two.
        self.address: Address | None = None
        self.before_real_light: Callable[[], None] = lambda: None
        self.broker: Broker | None = None
        self.on_start: Callable[[Started], None] = lambda started: None

        self._hardware: Hardware | None = None
        self._latest: Runner | None = None
        self._running: asyncio.Task[None] | None = None
        self._rig_lock = asyncio.Lock()
        self._job_worker = Worker()
        self._fit_worker = Worker()
        self._refits = CoalescedWork(self._refit)
        self._fit: Json | None = None
        self._pads = PadHost()
        self._holds = Holds()

    @property
    def _active(self) -> Runner | None:
        """The latest runner, until its files are complete."""
        if self._running and not self._running.done():
            return self._latest
        return None

    @property
    def _left_lit(self) -> bool:
        return not self._active and lit_mark(self.study).exists()

    @property
    def busy(self) -> bool:
        """Whether the daemon has a reason to stay."""
        return bool(self._active) or self._refits.busy or self._rig_lock.locked() or self._left_lit

    @property
    def job(self) -> Job:
        """The running job. InputError is raised if there is none, or it has begun to end."""
        if not self._active or self._active.is_ending:
            raise InputError("No job is running, so nothing was recorded.")
        return self._active.job

    @property
    def operator(self) -> OperatorPrompts:
        return self.job.operator

    def status(self) -> Status:
        """Say what the daemon is doing."""
        status = status_without_daemon(self._left_lit)
        status["pid"] = os.getpid()
        status["version"] = __version__
        status["state"] = "idle"
        status["refitting"] = self._refits.busy
        status["fit"] = self._fit
        status["mqtt"] = self.broker
        if self._hardware:
            status["simulated"] = self._hardware.rig.simulated
            status["instruments"] = self._hardware.health
        if self._latest:
            add_latest_run(status, self._latest)
        if self._active:
            add_running_job(status, self._active)
            status["pad"] = self._pads.state
        elif self._latest and not status["problem"]:
            status["problem"] = self._latest.files_problem
        return status

    async def events(self, run: str, after: int) -> AsyncIterator[list[JournalLine]]:
        """Give a run's events after a number, in batches. The latest run is followed until its files are complete."""
        if self._latest and self._latest.folder.name == run:
            return self._latest.recorder.follow(after)
        inventory = await asyncio.to_thread(take_inventory, self.study)
        if stored := inventory.named(run):
            return replay(stored.folder, after)
        raise InputError(f"This study has no run {run[:100]!r}. Name one of the folders under runs/.")

    # Checking, and starting a job.

    async def check(self) -> Json:
        """Read both TOML files, connect every instrument, mend the stored files, and try the sound and the broker."""
        async with self._rig_lock:
            self._refuse_if_busy()
            setup = await asyncio.to_thread(read_setup, self.study)
            hardware = await self._hardware_for(setup.rig)
            instruments = await hardware.connect(setup.rig.instruments)
            mended = await mend_files(self.study, self._job_worker)
            await check_feasible(setup, hardware.bench, self._job_worker)
            if self._latest:
                self._latest.files_problem = ""
            sound = {}
            if voice := await load_voice(self.study, setup):
                sound["sound_problem"] = await voice.connect()
                await voice.close()
            broker = await self._wait_for_broker() if setup.rig.mqtt else None
            outlook = await asyncio.to_thread(forecast, setup)
            return {
                "instruments": instruments,
                "unconfirmed": setup.rig.silent_lamps,
                "mqtt": broker,
                "mended": mended,
                **sound,
                **outlook,
            }

    async def _wait_for_broker(self) -> Broker | None:
        """Give the bridge a moment to see a changed rig.toml and to try its broker. Return what it found."""
        for look in range(_MOST_LOOKS_AT_BROKER):
            was_tried = self.broker and (self.broker["connected"] or self.broker["problem"])
            if was_tried and look >= _LEAST_LOOKS_AT_BROKER:
                break
            await asyncio.sleep(_LOOK_AT_BROKER_EVERY_S)
        return self.broker

    async def start(self, request: Request, hold: str = "") -> Started:
        """Start a job, and return without waiting for it."""
        async with self._rig_lock:
            return await self._start(request, hold)

    async def _start(self, request: Request, hold: str) -> Started:
        """Plan the job, connect its instruments, and set it running. The caller holds the rig's lock."""
        self._refuse_if_busy()
        with capture_reader_log() as reader_log:
            setup, plan = await asyncio.to_thread(plan_job, self.study, request)
        hardware = await self._hardware_for(setup.rig)
        instruments = await self._connect_for(plan, setup.rig, hardware)
        observer = await simulated_observer(request, hardware.bench)
        voice = None
        if plan.is_session and not observer:
            voice = await load_voice(self.study, setup)
        await self._pads.close()

        runner = await asyncio.to_thread(Runner, request, plan, setup, hardware, self._job_worker, observer, voice)
        if plan.resumes:
            self._pads.resume(runner.job)
        self._running = asyncio.create_task(self._run(runner, instruments))
        self._latest = runner
        self._holds.begin(hold)
        started = Started(run=runner.folder.name, after=runner.recorder.stored)
        self.on_start(started)
        if reader_log:
            return started | {"remarks": reader_log}
        return started

    async def _connect_for(self, plan: Plan, rig: Rig, hardware: Hardware) -> dict[str, str]:
        """Connect the instruments that a plan names, or else the lamps and the meter."""
        if plan.instruments is not None:
            return await hardware.connect(plan.instruments)
        if rig.has_real_lamps:
            await asyncio.to_thread(self.before_real_light)
        return await hardware.connect((*rig.cabinets.names, "meter"))

    def _refuse_if_busy(self) -> None:
        if self.leaving:
            raise LabError("The daemon is shutting down. Run the command again.")
        if self._active:
            raise BusyError(
                f"{self._active.folder.name} is running. Follow it with `labctl watch`, or end it with `labctl stop`."
            )

    async def _run(self, runner: Runner, instruments: dict[str, str]) -> None:
        hold_check = asyncio.create_task(self._stop_once_abandoned(runner))
        with keep_awake(display=runner.has_person):
            await runner.run(instruments)
        hold_check.cancel()
        if runner.script:
            runner.script.close()
        if not runner.problem:
            self._pads.forget(runner.job)
        if runner.job.responses.ratings and not self.leaving:
            self._refits.request()

    async def _refit(self) -> None:
        try:
            self._fit = await self._fit_worker.run(worker_tasks.refit, self.study)
        except Exception as error:
            self._fit = {"error": str(explain(error))}

    # Sessions.

    async def answer(self, trial: int, given: float | str, source: str = "client") -> None:
        """Store an answer. A retry of a stored one succeeds even when its session has ended meanwhile."""
        latest = self._latest
        if latest and latest.job.responses.has_stored(trial, given):
            await latest.job.responses.answer(trial, given, source)
        else:
            await self.job.responses.answer(trial, given, source)

    async def adjust(self, trial: int, steps: list[int], source: str) -> bool:
        """Move or accept a light. Accepting again succeeds even when its session has ended meanwhile."""
        latest = self._latest
        if latest and not any(steps) and latest.job.responses.has_stored(trial, ACCEPTED):
            return await latest.job.responses.adjust(trial, steps, source)
        return await self.job.responses.adjust(trial, steps, source)

    async def rehearse(self, run: str, answer: float | list[int] | None) -> Asked:
        """Pass a script's answer to its session, and give the next question if one comes soon."""
        runner = self._active
        if runner is None or runner.folder.name != run:
            return Asked(run=run, trial=None, is_over=True)
        if runner.script is None:
            raise InputError(f"{run} takes no answers from a script. Start a session with simulate and scripted.")
        if answer is not None and not runner.is_ending:
            runner.script.give(answer)
        trial = await runner.script.next_question()
        return Asked(run=run, trial=trial, is_over=runner is not self._active)

    async def amend(self, amendment: Amendment, session: str = "") -> Sequence[Event]:
        """Amend the running session, or one that is named by its run or its observer."""
        if self._means_running_job(session):
            return await self.operator.amend(amendment)
        events = await self._change_finished_session(session, lambda run: amend_afterwards(run, amendment))
        self._refits.request()
        return events

    async def note(self, text: str, session: str) -> None:
        """Add a note to the running job, or to a session that is named by its run or its observer."""
        if self._means_running_job(session):
            await self.operator.note(text)
        else:
            await self._change_finished_session(session, lambda run: note_afterwards(run, text))

    def _means_running_job(self, session: str) -> bool:
        if not session:
            return True
        if not self._active:
            return False
        names = (self._active.folder.name, self._active.request.observer)
        return any(same_observer(session, name) for name in names)

    async def _change_finished_session(self, session: str, change: Callable[[Path], T]) -> T:
        async with self._rig_lock:
            self._refuse_if_busy()
            inventory = await asyncio.to_thread(take_inventory, self.study)
            run = inventory.named_session(session, read_rig(self.study).simulated).folder
            result = await asyncio.to_thread(change, run)
            await self._job_worker.run(worker_tasks.export_run, run)
            return result

    def sound_check(self) -> None:
        """Speak a test phrase, while a session waits for the operator."""
        voice = self.job.responses.voice
        if not (voice and self.operator.open_prompt):
            raise InputError("The sound check plays only while a session with a voice waits for you.")
        voice.say("check")

    async def pair_pad(self, host: str, port: int) -> Paired:
        """Serve the response pad of a real observer's session."""
        async with self._rig_lock:
            if not (self._active and self._active.has_person):
                raise InputError(NO_SESSION_FOR_PAD)
            return await self._pads.pair(self.job, host, port)

    # Manual control.

    async def run_manual_command(self, command: ManualCommand, run: str = "", hold: str = "") -> Json:
        """Carry out a manual command, starting manual control if no job runs.

        A script names its run, so that its next command cannot undo someone's `off`.
        """
        async with self._rig_lock:
            if self._holds.is_abandoned:
                await self._stop()
            self._refuse_if_control_ended(run, hold)
            starts_control = not (self._active and self._active.plan.takes_manual_commands)
            if starts_control:
                await self._start(Request(job="manual", options={"by_hand": False}), hold)
            assert self._latest is not None
            job = self._latest.job
            command = self._holds.admit(command, hold)
        try:
            reply = await job.manual_commands.submit(command)
        except InputError:
            async with self._rig_lock:  # a lone command that is refused leaves the rig as free as it was
                if starts_control and job.manual_commands.submitted == 1 and self._latest.job is job:
                    await self._stop()
            raise
        self._holds.note_done(command)
        return {"run": job.name, "simulated": job.setup.rig.simulated} | reply

    def _refuse_if_control_ended(self, run: str, hold: str) -> None:
        active_run = self._active.folder.name if self._active else None
        if self._holds.is_released(hold) or (run and run != active_run):
            raise LabError("That manual control has been ended, and its lamps darkened. Nothing was done.")

    async def _stop_once_abandoned(self, runner: Runner) -> None:
        """Stop the job once its script has gone, or a sender who called the cabinets empty."""
        if not (runner.plan.takes_manual_commands or runner.script):
            return
        while True:
            await asyncio.sleep(_LOOK_AT_HOLDS_EVERY_S)
            if self._holds.is_abandoned:
                runner.stop()
            elif runner.script and self._holds.is_owner_gone:
                runner.stop("The script that was answering has ended.")

    # Stopping, and going dark.

    async def recover(self) -> None:
        """Darken what a crash left lit, before anything is asked of the daemon."""
        try:
            if self._left_lit:
                await self.stop()
        except Exception as error:
            _log.error("%s", explain(error))

    async def stop(self, hold: str = "") -> Stopped:
        """End the job, and darken what a crash left lit. With a `hold`, end only a job that rests on it."""
        async with self._rig_lock:
            if hold:
                self._holds.release(hold)
                if not self._holds.job_rests_on(hold):
                    return {"stopped": None}
            elif self._left_lit:
                await self._darken(ends_others=False)
            return await self._stop()

    async def _stop(self) -> Stopped:
        """End the job and wait for it. Raise LabError if its lamps did not go dark."""
        runner = self._active
        if runner is None or self._running is None:
            return {"stopped": None}
        runner.stop()
        await asyncio.shield(self._running)
        if runner.failed_to_darken:
            raise LabError(runner.problem)
        return {"stopped": runner.folder.name}

    async def off(self) -> Darkened:
        """End any job and darken every lamp, even one that another study's daemon holds."""
        async with self._rig_lock:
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
        await self._close_hardware_unless(rig)
        lit_period = LitMark(self.study, rig).period()  # read it now, since darkening clears the mark
        if self._hardware:
            await self._hardware.darken()
        elif rig.has_real_lamps:
            await darken_lamps(rig, self.study, ends_others=ends_others)
        await count_left_lit(self.study, lit_period)
        return rig

    async def leave(self) -> None:
        """Refuse new jobs from now on, and end the one that runs."""
        self.leaving = True
        try:
            async with self._rig_lock:
                await self._stop()
        except LabError as error:
            _log.error("%s", error)

    async def close(self) -> None:
        """End the job, the workers and the pad, and release the instruments."""
        await self.leave()
        self._refits.cancel()
        end_workers()
        await self._pads.close()
        async with self._rig_lock:
            await self._close_hardware_unless(None)

    async def _hardware_for(self, rig: Rig) -> Hardware:
        """Open this rig's hardware unless it is open, and darken any real lamps that were left lit."""
        await self._close_hardware_unless(rig)
        if self._hardware is None:
            hardware = Hardware(rig, self.study, self.address)
            await hardware.open()
            self._hardware = hardware
        if self._left_lit and rig.has_real_lamps:
            await self._darken(ends_others=False)
        return self._hardware

    async def _close_hardware_unless(self, rig: Rig | None) -> None:
        """Close the open hardware, unless it is this rig's."""
        if self._hardware and self._hardware.rig != rig:
            await self._hardware.close()
            self._hardware = None
