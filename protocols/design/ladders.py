"""The steps of a threshold study's ladders, each designed from its standard."""

from labctl.job import Job
from labctl.records.events import StoredLight
from labctl.study.feasibility import design_ladder
from labctl.study.ladders import step_name

from .designer import Designer


async def design_steps(job: Job, designer: Designer, lights: list[StoredLight]) -> list[StoredLight]:
    """Design a ladder for each condition among these lights and each axis."""
    standards = [light for light in lights if light.role == "condition"]
    steps = []
    for done, standard in enumerate(standards):
        for axis in designer.plan.vary:
            await job.progress(done, len(standards), f"{standard.name}: steps in {axis}")
            steps += await job.compute(_steps_of, designer, standard, axis)
    return steps


def _steps_of(designer: Designer, standard: StoredLight, axis: str) -> list[StoredLight]:
    """Design one ladder's lights, from the smallest change."""
    lamp = designer.lamp(standard.cabinet, standard.irradiance)
    found = design_ladder(designer.plan, standard.name, axis, lamp, standard.drives, designer.tolerance)
    return [
        StoredLight(
            name=step_name(standard.name, axis, index),
            cabinet=standard.cabinet,
            role="step",
            partner=standard.name,
            target=standard.target,
            axis=axis,
            level=level,
            drives=tuple(drives.tolist()),
            irradiance=lamp.spectrum(drives),
        )
        for index, (level, drives) in enumerate(found.items())
    ]
