"""The part of the daemon's status that tells of its latest job."""

from typing import Literal

from ..job import Job
from ..messages.replies import Status
from .runner import Runner


def add_latest_run(status: Status, runner: Runner) -> None:
    """Fill in what is still told of a run after it has ended."""
    status["run"] = runner.folder.name
    status["job"] = runner.request.job
    status["last_event"] = runner.recorder.stored
    status["problem"] = runner.problem or runner.recorder.failure


def add_running_job(status: Status, runner: Runner) -> None:
    """Fill in what is told of a job only while it runs."""
    job = runner.job
    status["state"] = _state_of(job)
    status["trouble"] = job.reconnector.trouble
    if prompt := job.operator.open_prompt:
        status["prompt"] = prompt.model_dump()
    status["pausing"] = job.operator.pause_wanted.is_set()
    status["observer"] = runner.request.observer
    status["time_s"] = job.clock.now_s()
    status["speed"] = job.clock.speed
    status["ceiling_lux"] = job.lamps.ceiling_lux
    status["drives"] = job.lamps.drives


def _state_of(job: Job) -> Literal["running", "paused", "waiting"]:
    if job.reconnector.trouble:
        return "paused"
    if not job.operator.open_prompt:
        return "running"
    return "paused" if job.operator.is_paused else "waiting"
