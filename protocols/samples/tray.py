"""The operator's way through a tray: the next name, its spots, and back again for a redo."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from labctl.errors import InputError, LabError
from labctl.job import Job
from labctl.light.differences import delta_e00, lab_to_hex
from labctl.light.surfaces import cielabs
from labctl.records.events import Prompt, SampleRead
from labctl.records.samples import Sample, notes_on_sets
from labctl.records.trays import SampleKept, SampleReopened, TrayPlanned
from labctl.samples.names import found_in
from labctl.samples.spots import Stray, measured_samples
from labctl.spectrum import Reflectance

from ..settings import SamplesOptions

Ask = Callable[[Prompt], Awaitable[None]]
_BRIGHTEST = 3
_SAME_DE00 = 0.1
"""About three times a bench instrument's repeatability."""


class Station(Protocol):
    """Where samples are measured."""

    place: str
    notes: list[str]

    async def begin(self, job: Job) -> None: ...

    async def read(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        """Ask for the sample with this text, as often as need be, and return a reading in each mode."""

    async def idly(self, waiting: Awaitable[str]) -> str:
        """Wait for the operator, for as long as is safe."""

    async def end(self) -> None: ...


async def record(job: Job, name: str, readings: list[Reflectance]) -> None:
    await job.emit(*(SampleRead(**vars(each) | {"name": name, "name_in_file": each.name}) for each in readings))
    if (highest := max(np.nanmax(each.values) for each in readings)) > _BRIGHTEST:
        raise LabError(f"{name!r} reads {highest:.0%}. Check for glare, and any full_scale in rig.toml.")


class _ChoiceError(Exception):
    """The operator chose something other than what was asked."""


class Tray:
    def __init__(
        self,
        options: SamplesOptions,
        station: Station,
        held: dict[tuple[str, str], tuple[float, float, float]],
        settled: list[str],
        kept: list[SampleKept],
        *,
        is_new: bool,
    ) -> None:
        """`held` is the library's CIELAB by set and name. `settled` and `kept` are from before a resume."""
        self._options, self._station, self._held, self._is_new = options, station, held, is_new
        self._passed = dict.fromkeys(settled)
        """Measured or skipped, in that order."""
        self._waiting = deque(name for name in options.names if name not in self._passed)
        self._kept = {(each.set_name, each.name): each for each in kept}
        self._last: Sample | None = None

    async def run(self, job: Job) -> dict[str, Any]:
        self._job, names = job, self._options.names
        if self._is_new:
            await job.emit(TrayPlanned(options=self._options.model_dump()))
        await job.compute(cielabs, [])  # its imports take seconds, which the first sample should not wait for
        await self._station.begin(job)
        while True:
            await job.progress(len(self._passed), len(names), self._waiting[0] if self._waiting else "measured")
            try:
                if not self._waiting:
                    if names and job.operator.attended:  # or the last one could not be redone
                        await self._ask(Prompt(text="That was the last sample. Finish the tray."))
                    break
                await self._measure(self._waiting[0])
                self._passed[self._waiting.popleft()] = None
            except _ChoiceError as choice:
                await self._follow(str(choice))
        await self._station.end()
        measured, sets = {name for _, name in self._kept}, {set_name for set_name, _ in self._kept}
        return {
            "run": job.name,
            "simulated": job.setup.rig.simulated,
            "samples": [each.model_dump(exclude={"type"}) for each in self._kept.values()],
            "skipped": [name for name in names if name not in measured],
            "notes": self._station.notes + await asyncio.to_thread(notes_on_sets, job.ledger, sets),
        }

    async def _ask(self, prompt: Prompt, *, has_begun: bool = False, **more: str) -> None:
        choices = dict(more)
        if has_begun or self._passed:
            choices["redo"] = "redo its spots" if has_begun else f"redo {next(reversed(self._passed))!r}"
        if self._waiting:
            choices["skip"] = "skip it"
        choice = await self._station.idly(
            self._job.operator.ask(prompt.model_copy(update={"choices": choices}), self._check)
        )
        if choice:
            raise _ChoiceError("again" if choice == "redo" and has_begun else choice)

    def _check(self, word: str, name: str) -> None:
        if name and word != "redo":
            raise InputError(f"Only redo takes a name. Give {word} alone.")
        if name:
            try:
                found_in(self._passed, name)
            except InputError:
                raise InputError(f"{name[:100]!r} is not among this tray's samples so far. Check its name.") from None

    async def _follow(self, choice: str) -> None:
        match choice.split(" ", 1):
            case ["skip"]:
                self._passed[self._waiting.popleft()] = None
            case ["redo", *named]:
                name = found_in(self._passed, named[0]) if named else next(reversed(self._passed))
                await self._job.emit(SampleReopened(name=name))
                del self._passed[name]
                self._waiting.appendleft(name)

    async def _read(self, name: str, text: str, **asking: Any) -> list[Reflectance]:
        readings = await self._station.read(name, text, partial(self._ask, **asking))
        # Modes that differ in something other than gloss, such as M0 and M2, must not take each other's place.
        are_alike = len({(each.specular, each.geometry) for each in readings}) < len(readings)
        if are_alike and len({each.mode for each in readings}) < len(readings):
            raise LabError(f"{name!r} came in {len(readings)} modes with no names. Set the instrument to give one.")
        given = self._options.geometry
        return [
            replace(each, geometry=f"{given or each.geometry} {each.mode * are_alike}".strip()) for each in readings
        ]

    async def _measure(self, name: str) -> None:
        job, count, place = self._job, self._options.spots, self._station.place
        spots = [await self._read(name, f"Put {name!r} {place}{f', for spot 1 of {count}' * (count > 1)}.")]
        for spot in range(2, count + 1):
            spots.append(await self._read(name, f"Move {name!r} to spot {spot} of {count}.", has_begun=True))
        samples, stray = await job.compute(measured_samples, name, spots, job.ledger.stamp, job.name)
        if stray and await self._mend(name, spots, stray):
            samples, _ = await job.compute(measured_samples, name, spots, job.ledger.stamp, job.name)
        if (last := self._last) and last.name != name and delta_e00(last.lab, samples[0].lab) < _SAME_DE00:
            doubt = f"it reads the same as {last.name!r}, which may not have been taken away"
            samples = [each.warned(doubt) for each in samples]
        await job.keep(*samples)
        await job.emit(*map(self._noted, samples))
        self._last = samples[0]

    async def _mend(self, name: str, spots: list[list[Reflectance]], stray: Stray) -> bool:
        """Only once, so that a mottled glaze is not measured until it looks even."""
        text = (
            f"Spot {stray.spot + 1} of {name!r} is {stray.de00:.1f} dE00 from the others. "
            f"If that was a slip or a speck, put it {self._station.place} for a new spot."
        )
        try:
            spots[stray.spot] = await self._read(name, text, has_begun=True, keep="keep it, as the sample is uneven")
        except _ChoiceError as choice:
            if str(choice) != "keep":
                raise
            return False
        return True

    def _noted(self, sample: Sample) -> SampleKept:
        key = sample.set_name, sample.name
        before, self._held[sample.key] = self._held.get(sample.key), sample.lab
        self._kept[key] = SampleKept(
            **sample.model_dump(include=SampleKept.model_fields.keys() - {"type"}),
            set_name=sample.set_name,
            srgb=lab_to_hex(sample.lab)[0],
            change_de00=None if before is None else float(delta_e00(before, sample.lab)),
        )
        return self._kept[key]
