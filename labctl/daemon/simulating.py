"""Serving a rig's simulated instruments to other programs."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from ..clock import RunningClock
from ..errors import InputError
from ..instruments import SIMULATED_PORT
from ..job.simulation import Bench
from ..study.folder import read_rig
from .hardware import start_bench


@asynccontextmanager
async def simulating(study: Path, on_pty: bool) -> AsyncIterator[tuple[Bench, dict[str, str]]]:
    """Serve the rig's simulated instruments in real time. Yield the bench, and their ports."""
    rig = read_rig(study)
    if not rig.has_bench:
        raise InputError(f'rig.toml has no port = "{SIMULATED_PORT}". Use a folder that `labctl init` made.')
    async with AsyncExitStack() as exits:
        scratch = Path(exits.enter_context(tempfile.TemporaryDirectory()))  # so that the study's own bench is untouched
        bench, served = await start_bench(rig, scratch, exits, on_pty=on_pty, takes_time=True)
        bench.begin_job("simulate", RunningClock())
        yield bench, {name: settings.endpoint for name, settings in served.items()}
