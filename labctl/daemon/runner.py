"""One job, from its first event to its HDF5 file. Every way out passes through going dark.

A runner goes through these states, in order:

    made       The constructor has made the run's folder, or mended the journal of a run that is resumed.
    working    The protocol runs in a task of its own. It returns, fails, or is cancelled by `stop`.
    ending     No more answers are taken. The lamps are darkened, and the dose and `RunEnded` are stored.
    exporting  A worker writes the HDF5 file. A failure here loses nothing, since the journal has it all.

`stop` cancels only the protocol's task, so nothing can interrupt the last two states.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..clock import Clock, JumpingClock, RunningClock
from ..errors import LabError
from ..job import Job, Plan, Request
from ..job.apparatus import Apparatus, LampFault
from ..job.lamps import GuardedLamps
from ..job.operator import OperatorPrompts
from ..job.reconnect import Reconnector
from ..job.responses import Responses
from ..job.scripted_observer import ScriptedObserver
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
from .failures import explain
from .hardware import Hardware
from .supervisor import supervise
from .worker import CoalescedWork, Worker

if TYPE_CHECKING:
    from ..job.voice import Voice

_STOPPED = "The job was stopped. All that it stored is kept."


@dataclass
class _JobEnding:
    outcome: Literal["done", "stopped", "failed"]
    result: dict[str, Any] = field(default_factory=dict)
    errors: list[LabError] = field(default_factory=list)


class Runner:
    """One run of a job, with all that its protocol is given."""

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
        """Make the run's folder and open its journal. That blocks, so call this in a thread."""
        self.request = request
        self.plan = plan
        self.has_person = plan.is_session and observer is None
        """Whether this is a session with a real observer."""
        self.script = observer if isinstance(observer, ScriptedObserver) else None
        self.problem = ""
        """Why the job stopped or failed."""
        self.files_problem = ""
        """Why the last export failed."""
        self.is_ending = False
        self.failed_to_darken = False
        self._hardware = hardware
        self._worker = worker
        self._exports = CoalescedWork(self._export)
        self._stop_wanted = asyncio.Event()
        self._stop_cause = ""

        ledger = Ledger(setup)
        if plan.resumes:
            self.folder = plan.resumes
            mend_journal(self.folder)
            name = _original_name(self.folder)
            start_s = _resumed_at_s(self.folder)
        else:
            self.folder = self._make_folder(setup, ledger)
            name = self.folder.name
            start_s = 0.0

        attended = not setup.rig.has_bench or plan.is_by_hand or self.has_person
        clock = _choose_clock(attended, request.speed, start_s)
        self.recorder = Recorder(self.folder / JOURNAL_FILE, clock, syncs_answers=request.scripted)
        lamps = GuardedLamps(hardware.sources, setup.rig, plan.calibration, setup.study.lowest_max_lux, clock)
        reconnector = Reconnector(self.recorder, clock)
        stimuli_on_pad = bool(setup.study.stimuli and setup.study.stimuli.on_pad)
        self.job = Job(
            name,
            number_of(name),
            setup,
            ledger,
            clock,
            OperatorPrompts(self.recorder, clock, hardware.bench, attended),
            Responses(self.recorder, clock, observer, voice, stimuli_on_pad),
            lamps,
            self._request_interim_export,
            reconnector,
            Apparatus(setup.rig, lamps, hardware.meter, reconnector, self.recorder, clock),
            hardware.drivers.get("spectrophotometer"),
            self.recorder,
            worker,
            StallDetector(clock),
            ledger.exhibit_in_cabinets(),
        )

    def _make_folder(self, setup: Setup, ledger: Ledger) -> Path:
        """Make the folder of the next run, such as runs/0004-simulated-session-A."""
        runs = setup.folder / RUNS_FOLDER
        runs.mkdir(exist_ok=True)
        highest = max((number_of(run.name) for run in runs.iterdir()), default=0)
        number = ledger.take_run_number(at_least=highest + 1)
        label = f"session-{self.request.observer}" if self.plan.is_session else self.request.job
        if setup.rig.simulated:
            label = f"simulated-{label}"
        folder = runs / f"{number:04}-{label}"
        folder.mkdir()
        return folder

    @property
    def _uses_lamps(self) -> bool:
        """A plan that names its own instruments leaves the lamps alone."""
        return self.plan.instruments is None

    def stop(self, cause: str = "") -> None:
        """Ask the job to end. `run` returns once it has."""
        self._stop_cause = cause
        self._stop_wanted.set()

    async def run(self, instruments: dict[str, str]) -> None:
        """Run the job to its end, and leave any failure in `problem`. `instruments` has each driver's identity."""
        work = asyncio.create_task(self._work(instruments))
        stop_wanted = asyncio.create_task(self._stop_wanted.wait())
        supervision = asyncio.create_task(supervise(self.job, self.stop))
        await asyncio.wait([work, stop_wanted], return_when=asyncio.FIRST_COMPLETED)

        self.is_ending = True
        self.job.responses.is_closed = True
        for task in (work, stop_wanted, supervision):
            task.cancel()
        await asyncio.gather(work, stop_wanted, supervision, return_exceptions=True)
        self.recorder.on_failure = None
        try:
            await self._finish(self._ending_of(work))
        except Exception as error:
            self._note_failure_to_finish(error)
        finally:
            self.job.manual_commands.close(self.problem or "Manual control has ended.")
            await self.recorder.close()
            if self.job.responses.voice:
                await self.job.responses.voice.close()

    async def _work(self, instruments: dict[str, str]) -> dict[str, Any]:
        if self._hardware.bench:
            self._hardware.bench.begin_job(self.request.job, self.job.clock)
        if self._uses_lamps:
            self._hardware.mark_lit()
        await self.job.emit(self._opening_event(instruments))
        return await self.plan.run(self.job)

    def _opening_event(self, instruments: dict[str, str]) -> RunStarted | RunResumed:
        """Make the event that records all that the run starts from."""
        job = self.job
        event_type = RunResumed if self.plan.resumes else RunStarted
        return event_type(
            run=job.name,
            job=self.request.job,
            stamp=job.ledger.stamp,
            observer=self.request.observer,
            simulated_observer=self.request.simulate,
            scripted=self.request.scripted,
            attended=job.operator.attended,
            clock=self._clock_label(),
            started_utc=datetime.now(UTC).isoformat(timespec="seconds"),
            labctl_version=__version__,
            study_toml=job.setup.study_text,
            rig_toml=without_credentials(job.setup.rig_text),
            study=job.setup.study.model_dump(mode="json"),
            rig=job.setup.rig.model_dump(mode="json"),
            instruments=instruments,
            revisions=self.plan.revisions,
        )

    def _clock_label(self) -> str:
        if self.job.clock.jumps:
            return "jumping"
        if self.request.speed:
            return f"x{self.job.clock.speed:g}"
        return "real"

    def _ending_of(self, work: asyncio.Task[dict[str, Any]]) -> _JobEnding:
        """Say how the protocol's task ended."""
        if work.cancelled():
            if self.plan.takes_manual_commands:  # manual control has no other end
                return _JobEnding("done")
            message = f"{self._stop_cause} {_STOPPED}".lstrip()
            return _JobEnding("stopped", errors=[LabError(message)])
        if failure := work.exception():
            return _JobEnding("failed", errors=[explain(failure)])
        return _JobEnding("done", result=work.result())

    async def _finish(self, ending: _JobEnding) -> None:
        """Darken the lamps before anything is written, since a write may fail. Then store the end, and export."""
        if ending.errors:
            self.job.responses.say("stop")
        if self._uses_lamps:
            try:
                await self._hardware.darken()
            except Exception as error:
                self.failed_to_darken = True
                ending.outcome = "failed"
                ending.errors.append(explain(error))
        self.problem = "\n".join(str(error) for error in ending.errors)
        if self._hardware.bench:
            self._hardware.bench.end_job()

        await self._store_ending(ending)
        self._exports.request()
        await self._exports.finished()

    async def _store_ending(self, ending: _JobEnding) -> None:
        """Store any fault that going dark revealed, the lamps' state, the dose and `RunEnded`, and sync them."""
        job = self.job
        if self._uses_lamps and (self._hardware.was_reopened or self.failed_to_darken):
            await job.apparatus.on_lamp_fault(LampFault.lost())
        if ending.errors and job.on_early_end:
            advice = await job.on_early_end()
            self.problem = f"{self.problem}\n{advice}".rstrip()
        if self._uses_lamps and not self.failed_to_darken:
            job.lamps.note_dark()
            await job.emit(Switched(drives=job.lamps.drives))
        await job.record_dose()
        await job.emit(
            RunEnded(
                outcome=ending.outcome,
                message=self.problem,
                result=ending.result,
                exit_status=min((error.exit_status for error in ending.errors), default=0),
                dark=not self.failed_to_darken,
            )
        )
        await self.recorder.sync()

    def _note_failure_to_finish(self, error: Exception) -> None:
        lines = [self.problem, str(explain(error))]
        self.problem = "\n".join(line for line in lines if line)
        if self.recorder.failure:
            self.problem += "\nWhat could not be written is lost, and was never acknowledged. A resume does it again."

    def _request_interim_export(self) -> None:
        if not self.job.clock.jumps:  # a jumping run is over before a viewer could open its file
            self._exports.request()

    async def _export(self) -> None:
        """Bring the run's files up to its journal, or mark them as behind."""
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


def _choose_clock(attended: bool, speed: float | None, start_s: float) -> Clock:
    """Let time jump only if no one attends, and no speed was asked for."""
    if attended or speed:
        return RunningClock(speed or 1, start_s)
    return JumpingClock(start_s)


def _original_name(run: Path) -> str:
    """Give the name that a run was made with, whatever its folder is called now."""
    with read_journal(run) as journal:
        return journal.all(RunStarted)[0].run


def _resumed_at_s(run: Path) -> float:
    """Give the time at which a run resumes. Its time goes on through a break, so that its files show the gap."""
    with read_journal(run) as journal:
        return journal.last_time_s() + (seconds_since_last_event(journal) or 0)
