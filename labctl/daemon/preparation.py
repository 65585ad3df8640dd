"""What is done before a job or during a check, and changes no light."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from .. import plugins
from ..errors import InputError, LabError
from ..job import Plan, Request
from ..job.scripted_observer import ScriptedObserver
from ..job.simulation import Bench, SimulatedObserver
from ..records.inventory import take_inventory
from ..records.ledger import Ledger
from ..records.ledger_file import LedgerFile
from ..settings import validated
from ..study.folder import Setup, read_setup
from . import worker_tasks
from .failures import explain
from .worker import Worker

if TYPE_CHECKING:
    from ..job.voice import Voice

FASTEST_SPEED = 1000


def plan_job(study: Path, request: Request) -> tuple[Setup, Plan]:
    """Check a request, and have its protocol plan the job. Return the setup to run under, and the plan."""
    setup = read_setup(study)
    _check_simulation_options(request, setup)
    try:
        protocol = plugins.find("protocols", request.job)
    except ValueError as error:
        raise InputError(str(error)) from error
    validated(protocol.options, request.options, request.job)
    ledger = Ledger(setup)
    ledger.file.mend()
    prepare = protocol.load()
    plan: Plan = prepare(setup, ledger, request)
    return plan.setup or setup, plan


def _check_simulation_options(request: Request, setup: Setup) -> None:
    if request.scripted and not (request.simulate and setup.rig.has_bench):
        raise InputError(
            "A script answers only as a simulated observer, and so never on a real rig, or one served from elsewhere. "
            "Rehearse in a folder made by `labctl init`."
        )
    if not setup.rig.has_bench and (request.simulate or request.speed is not None):
        raise InputError(
            "--simulate and --speed are refused on a real rig, or one served from elsewhere. "
            "Rehearse in a folder made by `labctl init`."
        )
    if request.speed is not None and not 0 < request.speed <= FASTEST_SPEED:
        raise InputError(f"--speed is {request.speed:g}. Give a number above 0, up to {FASTEST_SPEED}.")


async def simulated_observer(request: Request, bench: Bench | None) -> SimulatedObserver | None:
    """Make the observer that a request asks for in a person's place: the bench's own, or a script's."""
    if not (request.simulate and bench):
        return None
    observer = await asyncio.to_thread(bench.observer, request.observer)
    if request.scripted:
        return ScriptedObserver(observer.look)
    return observer


async def load_voice(study: Path, setup: Setup) -> "Voice | None":
    """Load the spoken cues, if the study's sessions use them."""
    from ..job.voice import Voice  # here, so that going dark never depends on a sound library

    if setup.study.has_observers and setup.study.session.voice:
        return await asyncio.to_thread(Voice, study)
    return None


async def check_feasible(setup: Setup, bench: Bench | None, worker: Worker) -> None:
    """Refuse a study whose lights the rig cannot give, as far as that can be known yet."""
    if not setup.study.lighting or setup.study.stimuli:
        return
    ramps = {}
    if bench:
        shown = set(setup.study.cabinets) & set(setup.rig.cabinets.names)
        ramps = {cabinet: await asyncio.to_thread(bench.ramps, cabinet) for cabinet in shown}
    await worker.run(worker_tasks.check_feasible, setup.folder, ramps)


async def mend_files(study: Path, worker: Worker) -> list[str]:
    """Bring the ledger, and each run's journal and HDF5 file, up to the fullest record. Say what was done."""
    reports = [await asyncio.to_thread(LedgerFile(study).mend)]
    inventory = await asyncio.to_thread(take_inventory, study)
    for run in inventory.runs:
        if not run.needs_mending:
            continue
        try:
            reports += await worker.run(worker_tasks.mend_run, run.folder)
        except (LabError, OSError) as error:  # a viewer may hold a file, and the rest can still be checked
            reports.append(f"runs/{run.folder.name} could not be brought up to date. {explain(error)}")
    return [report for report in reports if report]
