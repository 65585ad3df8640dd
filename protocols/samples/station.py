"""What a tray needs of the place where its samples are measured."""

from collections.abc import Awaitable, Callable
from typing import Protocol

import numpy as np

from labctl.errors import LabError
from labctl.job import Job
from labctl.records.events import Prompt, SampleRead
from labctl.spectrum import Reflectance

Ask = Callable[[Prompt], Awaitable[None]]
"""Puts a prompt to the operator, with the tray's choices. It raises if they take one of those."""
_HIGHEST_REFLECTANCE = 3


class Station(Protocol):
    """Where samples are measured."""

    place: str
    """Completes the prompt "Put the sample ..."."""
    notes: list[str]
    """For the job's result."""

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        """Ask for the sample with this text, as often as need be, and return a reading in each mode."""

    async def wait_for_operator(self, answer: Awaitable[str]) -> str:
        """Wait for the operator, for as long as is safe."""

    async def end(self) -> None: ...


OpenStation = Callable[[Job], Awaitable[Station]]
"""Gets a station ready for its first sample, once the job has begun."""


async def record_readings(job: Job, name: str, readings: list[Reflectance]) -> None:
    """Record a sample's raw readings, and then refuse any that no surface could give."""
    events = [SampleRead(**vars(reading) | {"name": name, "name_in_file": reading.name}) for reading in readings]
    await job.emit(*events)
    highest = max(np.nanmax(reading.values) for reading in readings)
    if highest > _HIGHEST_REFLECTANCE:
        raise LabError(f"{name!r} reads {highest:.0%}. Check for glare, and any full_scale in rig.toml.")
