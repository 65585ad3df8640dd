"""A short measurement of a few of the session's lights, to see whether they are still as they were tuned."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from labctl.instruments import OTHER_CABINET, CabinetName
from labctl.job import Job
from labctl.job.reconnect import warm_up_after_s
from labctl.light.axes import Standard, no_offset
from labctl.light.targets import Tolerance
from labctl.records.events import (
    WRONG_BEYOND_TOLERANCES,
    CheckTime,
    DriftChecked,
    TunedLight,
    Waiting,
)
from labctl.records.showing import steps_by_ladder
from labctl.spectrum import Floats

from ..meter import place_meter

_FLAGGED_BEYOND = 1
"""In tolerances, as are the next two."""
_MOST_WHEN_COLD = 10
_MISS_OF_NO_VALUE = 1e6
_LIGHTS_A_CABINET = 4
_LIGHTS_AT_A_BREAK = 2
_LADDERS_CHECKED = 2
_READINGS = 3
_WHEN = {"before": "Before the session", "break": "At a break", "after": "After the session"}


def _lights_covering_the_channels(lights: Sequence[TunedLight]) -> list[TunedLight]:
    """Choose a few lights to read. Each in turn best shows the channels which those before it hardly use."""
    drives = np.array([light.drives for light in lights], dtype=float)
    use = np.sqrt(drives / np.maximum(drives.max(axis=0), 1))
    chosen: list[int] = []
    for _ in range(min(_LIGHTS_A_CABINET, len(lights))):
        use_so_far = use[chosen].max(axis=0, initial=0)
        coverage = np.maximum(use, use_so_far).sum(axis=1)
        coverage[chosen] = -1
        chosen.append(int(coverage.argmax()))
    return [lights[index] for index in chosen]


def _most_corrected(lights: Sequence[TunedLight], cabinet: CabinetName) -> list[TunedLight]:
    """Choose the corrected light whose neighbour outshines it most, if there is one. It shows a change in leakage."""
    lux = {light.name: light.target.lux for light in lights}
    corrected = [light for light in lights if light.cabinet == cabinet and light.corrects]
    return sorted(corrected, key=lambda light: lux[light.partner] / light.target.lux)[-1:]


def _largest_steps(lights: Sequence[TunedLight]) -> list[TunedLight]:
    """Choose the largest steps of a few ladders. A change in the lamp alters those most."""
    largest = [steps[-1] for steps in steps_by_ladder(lights).values()]
    return _lights_covering_the_channels(largest)[:_LADDERS_CHECKED] if largest else []


def _worst_quantity(light: TunedLight, spectrum: Floats, tolerance: Tolerance) -> tuple[str, float, float]:
    """Find the quantity that is farthest from its target. Return its name, its value, and its miss in tolerances."""
    goal = light.target.within(tolerance)
    if light.role == "step":  # its target is its standard's, so it is held to what it was tuned to
        goal = Standard(light.target, light.irradiance).goal({light.axis: no_offset(light.axis)}, tolerance)
    with np.errstate(all="ignore"):
        misses = np.nan_to_num(np.abs(goal.misses(spectrum[None])[0]), nan=_MISS_OF_NO_VALUE)
        values = goal.values(spectrum[None])[0]
    worst = misses.argmax()
    return goal.names[worst], float(values[worst]), float(misses[worst])


class DriftCheck:
    """Reads a few of these lights in each cabinet. The cabinets must be empty, and the lamps warm."""

    def __init__(self, job: Job, lights: Sequence[TunedLight], when: CheckTime) -> None:
        self._job = job
        self._lights = lights
        self._when = when
        self._found: dict[str, DriftChecked] = {}
        """The latest reading of each light."""

    @property
    def has_failed(self) -> bool:
        """Whether any light that has been read so far is wrong."""
        return any(each.miss > WRONG_BEYOND_TOLERANCES for each in self._found.values())

    @property
    def results(self) -> list[DriftChecked]:
        return [each.model_copy(update={"stopped": self.has_failed}) for each in self._found.values()]

    @property
    def worst(self) -> str:
        """A sentence about the light that is farthest off."""
        return _describe(self.results)

    async def run(self, read_more: Callable[[CabinetName], Awaitable[None]] | None = None) -> None:
        """Have the meter placed in each cabinet, and read its lights. If they are right, `read_more` follows."""
        job = self._job
        whites = {each.cabinet: each.drives for each in self._lights if each.role == "adaptation"}
        for cabinet in job.setup.study.cabinets:
            began_s = job.clock.now_s()
            await place_meter(job, cabinet, whites)
            warm_up_s = warm_up_after_s(job.clock.now_s() - began_s, job.setup.rig.warm_up_s)
            miss = await self._read(cabinet)
            await job.show(whites)
            if warm_up_s and WRONG_BEYOND_TOLERANCES < miss < _MOST_WHEN_COLD:
                # Placing the meter darkens the lamps for a while, and that alone must not cost a session.
                text = f"A light is off its target. It is read again after a warm-up of {warm_up_s / 60:.0f} min."
                await job.emit(Waiting(text=text))
                await job.wait(warm_up_s)
                await self._read(cabinet)
                await job.show(whites)
            if read_more and not self.has_failed:
                await read_more(cabinet)
                await job.show(whites)

    async def _read(self, cabinet: CabinetName) -> float:
        """Read one cabinet's lights, and return the largest miss."""
        job = self._job
        by_name = {(light.cabinet, light.name): light for light in self._lights}
        own = [light for light in self._lights if light.cabinet == cabinet]
        chosen = _lights_covering_the_channels([light for light in own if light.role != "step"])
        chosen += [
            light
            for light in _most_corrected(self._lights, cabinet)
            if light.name not in {each.name for each in chosen}
        ]
        chosen += _largest_steps(own)
        if self._when == "break":
            chosen = chosen[:_LIGHTS_AT_A_BREAK]
        misses = []
        for light in chosen:
            partner = by_name.get((OTHER_CABINET[cabinet], light.partner), light)
            spectrum = await self._measure(light, partner)
            if light.role == "step":  # what counts is its difference from its standard
                standard = by_name[cabinet, light.partner]
                spectrum += standard.irradiance - await self._measure(standard, standard)
            quantity, value, miss = await job.compute(_worst_quantity, light, spectrum, job.setup.study.tolerance)
            self._found[light.measurement_id] = DriftChecked(
                when=self._when, measurement_id=light.measurement_id, quantity=quantity, value=value, miss=miss
            )
            misses.append(miss)
        return max(misses)

    async def _measure(self, light: TunedLight, beside: TunedLight) -> Floats:
        """Show a light and read it. The result is a median, so that one stray reading cannot stop a session."""
        await self._job.show({light.cabinet: light.drives, beside.cabinet: beside.drives})
        readings = [await self._job.measure(light.cabinet, f"check {self._when}") for _ in range(_READINGS)]
        return np.asarray(np.median(readings, axis=0))


def drift_flags(checked: Sequence[DriftChecked]) -> list[str]:
    """Describe the drift that was over the tolerance, and too small to stop the session."""
    flags = []
    for when in _WHEN:
        passed = [each for each in checked if each.when == when and not each.stopped]
        if any(each.miss > _FLAGGED_BEYOND for each in passed):
            flags.append(_describe(passed))
    return flags


def _describe(checked: Sequence[DriftChecked]) -> str:
    worst = max(checked, key=lambda each: each.miss)
    _, cabinet, name = worst.measurement_id.split("/", 2)
    return (
        f"{_WHEN[worst.when]}, {name} in the {cabinet} cabinet measured {worst.quantity} "
        f"{worst.value:.5g}, {worst.miss:.1f} tolerances from its target."
    )
