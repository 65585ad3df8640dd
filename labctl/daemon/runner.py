"""One job from its first event to its HDF5 file. Every way out passes through going dark."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..clock import Clock, JumpingClock, RunningClock
from ..errors import InputError, LabError
from ..job import Job, Plan, Request
from ..job.apparatus import Apparatus, LampFault
from ..job.lamps import GuardedLamps
from ..job.operator import OperatorPrompts
from ..job.reconnect import Reconnector
from ..job.responses import Responses
from ..job.simulation import SimulatedObserver
from ..job.stalls import StallDetector
from ..records.events import RunEnded, RunResumed, RunStarted, Switched
from ..records.fullest import mend_journal, read_journal
from ..records.ledger import Ledger
from ..records.recorder import Recorder
from ..records.resuming import seconds_since_last_event
from ..records.runfolder import BEHIND_MARK, JOURNAL_FILE, RUNS_FOLDER, number_of
from ..settings import without_credentials
from ..study.folder import Setup
from ..version import __version__
from . import worker_tasks
from .hardware import Hardware
from .supervisor import supervise
from .worker import Merged, Worker

if TYPE_CHECKING:
    from ..job.voice import Voice

FASTEST_SPEED = 1000
_STOPPED = "The job was stopped. All that it stored is kept."
_log = logging.getLogger(__name__)


def check_request(request: Request, setup: Setup) -> None:
    if not setup.rig.has_bench and (request.simulate or request.speed is not None):
        raise InputError(
            "--simulate and --speed are refused on a real rig, or one served from elsewhere. "
            "Rehearse in a folder made by `labctl init`."
        )
    if request.speed is not None and not 0 < request.speed <= FASTEST_SPEED:
        raise InputError(f"--speed is {request.speed:g}. Give a number above 0, up to {FASTEST_SPEED}.")


class Runner:
    def __init__(
        self,
        request: Request,
        plan: Plan,
        setup: Setup,
        hardware: Hardware,
        worker: Worker,
        observer: SimulatedObserver | None,
        voice: "Voice | None",
    ) -> None:
        """Makes the run's folder, and so belongs in a thread."""
        self.request, self.plan, self._hardware, self._worker = request, plan, hardware, worker
        self.problem = self.files_problem = ""
        self.ending = False
        self.dark = True
        self._exports = Merged(self._export)
        self._stop = asyncio.Event()
        self._stop_cause = ""

        ledger = Ledger(setup)
        self.folder = plan.resumes or self._new_folder(setup, ledger)
        name, start_s = self.folder.name, 0.0
        if plan.resumes:
            mend_journal(self.folder)
            name, start_s = _name_of(self.folder), _resumed_at_s(self.folder)
        self.has_person = plan.is_session and observer is None
        attended = not setup.rig.has_bench or plan.is_by_hand or self.has_person
        clock: Clock = RunningClock(request.speed or 1, start_s) if attended or request.speed else JumpingClock(start_s)
        self.recorder = Recorder(self.folder / JOURNAL_FILE, clock)
        lamps = GuardedLamps(hardware.sources, setup.rig, plan.calibration, setup.study.lowest_max_lux, clock)
        reconnector = Reconnector(self.recorder, clock)
        self.job = Job(
            name,
            number_of(name),
            setup,
            ledger,
            clock,
            OperatorPrompts(self.recorder, clock, hardware.bench, attended),
            Responses(self.recorder, clock, observer, voice, bool(setup.study.stimuli and setup.study.stimuli.on_pad)),
            lamps,
            # A jumping run is over before a viewer could open its file.
            (lambda: None) if clock.jumps else self._exports.request,
            reconnector,
            Apparatus(setup.rig, lamps, hardware.meter, reconnector, self.recorder, clock),
            hardware.drivers.get("spectrophotometer"),
            self.recorder,
            worker,
            StallDetector(clock),
            ledger.exhibit_in_cabinets(),
        )

    def _new_folder(self, setup: Setup, ledger: Ledger) -> Path:
        runs = setup.folder / RUNS_FOLDER
        runs.mkdir(exist_ok=True)
        highest = max((number_of(each.name) for each in runs.iterdir()), default=0)
        number = ledger.take_run_number(at_least=highest + 1)
        label = f"session-{self.request.observer}" if self.plan.is_session else self.request.job
        folder = runs / f"{number:04}-{'simulated-' if setup.rig.simulated else ''}{label}"
        folder.mkdir()
        return folder

    def stop(self, cause: str = "") -> None:
        self._stop_cause = cause
        self._stop.set()

    async def run(self, instruments: dict[str, str]) -> None:
        """Stopping cancels only the protocol's own task, so nothing can interrupt what follows it."""
        work = asyncio.create_task(self._work(instruments))
        stop = asyncio.create_task(self._stop.wait())
        supervision = asyncio.create_task(supervise(self.job, self.stop))
        await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
        self.ending = self.job.responses.is_closed = True
        for task in (work, stop, supervision):
            task.cancel()
        await asyncio.gather(work, stop, supervision, return_exceptions=True)
        self.recorder.on_failure = None
        try:
            await self._finish(work)
        except Exception as error:
            self.problem = "\n".join(filter(None, [self.problem, str(explain(error))]))
            if self.recorder.failure:
                self.problem += (
                    "\nWhat could not be written is lost, and was never acknowledged. A resume does it again."
                )
        finally:
            self.job.manual_commands.close(self.problem or "Manual control has ended.")
            await self.recorder.close()
            if self.job.responses.voice:
                await self.job.responses.voice.close()

    async def _work(self, instruments: dict[str, str]) -> dict[str, Any]:
        job, setup = self.job, self.job.setup
        if self._hardware.bench:
            self._hardware.bench.begin_job(self.request.job, job.clock)
        if self.plan.instruments is None:
            self._hardware.mark_lit()
        await job.emit(
            (RunResumed if self.plan.resumes else RunStarted)(
                run=job.name,
                job=self.request.job,
                stamp=job.ledger.stamp,
                observer=self.request.observer,
                simulated_observer=self.request.simulate,
                attended=job.operator.attended,
                clock="jumping" if job.clock.jumps else f"x{job.clock.speed:g}" if self.request.speed else "real",
                started_utc=datetime.now(UTC).isoformat(timespec="seconds"),
                labctl_version=__version__,
                study_toml=setup.study_text,
                rig_toml=without_credentials(setup.rig_text),
                study=setup.study.model_dump(mode="json"),
                rig=setup.rig.model_dump(mode="json"),
                instruments=instruments,
                revisions=self.plan.revisions,
            )
        )
        return await self.plan.run(job)

    async def _finish(self, work: asyncio.Task[dict[str, Any]]) -> None:
        outcome: Literal["done", "stopped", "failed"] = "done"
        errors: list[LabError] = []
        if work.cancelled() and not self.plan.takes_manual_commands:  # manual control has no other end
            outcome, errors = "stopped", [LabError(f"{self._stop_cause} {_STOPPED}".lstrip())]
        elif not work.cancelled() and (failure := work.exception()):
            outcome, errors = "failed", [explain(failure)]
        result = {} if errors or work.cancelled() else work.result()
        if errors:
            self.job.responses.say("stop")
        if self.plan.instruments is None:
            try:
                await self._hardware.darken()
            except Exception as error:
                outcome, self.dark, errors = "failed", False, [*errors, explain(error)]
        self.problem = "\n".join(map(str, errors))
        if self._hardware.bench:
            self._hardware.bench.end_job()
        if self.plan.instruments is None and (self._hardware.was_reopened or not self.dark):
            await self.job.apparatus.on_lamp_fault(LampFault.lost())
        if errors and self.job.on_early_end:
            self.problem = f"{self.problem}\n{await self.job.on_early_end()}".rstrip()
        if self.dark and self.plan.instruments is None:
            self.job.lamps.note_dark()
            await self.job.emit(Switched(drives=self.job.lamps.drives))
        await self.job.keep_dose()
        exit_status = min((error.exit_status for error in errors), default=0)
        await self.job.emit(
            RunEnded(outcome=outcome, message=self.problem, result=result, exit_status=exit_status, dark=self.dark)
        )
        await self.recorder.sync()
        self._exports.request()
        await self._exports.finished()

    async def _export(self) -> None:
        try:
            await self._worker.run(worker_tasks.export_run, self.folder)
            self.files_problem = ""
        except Exception as error:  # a viewer on Windows may hold the file, and that must stop nothing
            self.files_problem = (
                f"The files of runs/{self.folder.name} are behind its journal, which has everything. "
                f"{explain(error)} `labctl check` then writes them."
            )
            with suppress(OSError):
                (self.folder / BEHIND_MARK).touch()


def _name_of(run: Path) -> str:
    """Give the name that a run was made with, whatever its folder is called now."""
    with read_journal(run) as journal:
        return journal.all(RunStarted)[0].run


def _resumed_at_s(run: Path) -> float:
    """A run's time goes on through a break, so that its files show the gap."""
    with read_journal(run) as journal:
        return journal.last_time_s() + (seconds_since_last_event(journal) or 0)


def explain(error: BaseException) -> LabError:
    if isinstance(error, LabError):
        return error
    if isinstance(error, OSError):
        return LabError(f"{error}. Check the folder's permissions and the disk's free space.")
    _log.error("Unexpected error", exc_info=error)
    return LabError(f"labctl met an unexpected {error!r}. Please report it, with the study's .labctl/daemon.log.")
