"""The operator's way through a tray: the next name, its spots, and back again for a redo.

A name is either waiting or settled, and the first that waits is the one being measured:

    measured   It is settled, and its sample goes into the library.
    skip       It is settled, with no sample.
    redo       Before its first spot, the last settled name waits again, first in line. Later, its own spots start over.
    redo NAME  That settled name waits again, first in line.
"""

import asyncio
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from labctl.errors import InputError, LabError
from labctl.job import Job
from labctl.light.differences import delta_e00, lab_to_hex
from labctl.light.surfaces import cielabs
from labctl.records.events import Prompt
from labctl.records.samples import Sample, notes_on_sets
from labctl.records.trays import SampleKept, SampleReopened, TrayPlanned
from labctl.samples.names import find_name
from labctl.samples.spots import Stray, measured_samples
from labctl.spectrum import Reflectance

from ..settings import SamplesOptions
from .station import Ask, OpenStation, Station

LibraryLabs = dict[tuple[str, str], tuple[float, float, float]]
"""The CIELAB of the library's samples, by set and name."""
_SAME_DE00 = 0.1
"""About three times a bench instrument's repeatability."""


class TrayHistory(NamedTuple):
    """What was done before a tray was resumed."""

    settled_names: list[str]
    kept: list[SampleKept]


class _OperatorChoiceError(Exception):
    """The operator chose something other than what was asked."""

    def __init__(self, choice: str) -> None:
        super().__init__(choice)
        self.choice = choice


async def measure_tray(
    options: SamplesOptions, open_station: OpenStation, library_labs: LibraryLabs, history: TrayHistory | None, job: Job
) -> dict[str, Any]:
    """Measure a new tray or, given its history, the rest of one. Return the job's result."""
    if history is None:
        history = TrayHistory([], [])
        await job.emit(TrayPlanned(options=options.model_dump()))
    await job.compute(cielabs, [])  # its imports take seconds, which the first sample should not wait for
    station = await open_station(job)
    tray = _Tray(job, options, station, library_labs, history)
    await tray.measure_all()
    await station.end()
    return await tray.summarise()


class _Tray:
    """The samples of one job, and how far the operator has got with them."""

    def __init__(
        self, job: Job, options: SamplesOptions, station: Station, library_labs: LibraryLabs, history: TrayHistory
    ) -> None:
        self._job = job
        self._options = options
        self._station = station
        self._library_labs = library_labs
        self._settled = dict.fromkeys(history.settled_names)  # an ordered set
        self._waiting = deque(name for name in options.names if name not in self._settled)
        self._kept = {(event.set_name, event.name): event for event in history.kept}
        self._last_sample: Sample | None = None

    async def measure_all(self) -> None:
        """Measure each waiting name, following the operator's choices, until none is left."""
        job = self._job
        names = self._options.names
        while True:
            label = self._waiting[0] if self._waiting else "measured"
            await job.progress(len(self._settled), len(names), label)
            try:
                if not self._waiting:
                    if names and job.operator.attended:  # or the last one could not be redone
                        await self._ask(Prompt(text="That was the last sample. Finish the tray."))
                    return
                await self._measure(self._waiting[0])
                self._settle_current()
            except _OperatorChoiceError as error:
                await self._follow_choice(error.choice)

    async def summarise(self) -> dict[str, Any]:
        """Make the job's result."""
        job = self._job
        measured = {name for _, name in self._kept}
        set_names = {set_name for set_name, _ in self._kept}
        set_notes = await asyncio.to_thread(notes_on_sets, job.ledger, set_names)
        return {
            "run": job.name,
            "simulated": job.setup.rig.simulated,
            "samples": [event.model_dump(exclude={"type"}) for event in self._kept.values()],
            "skipped": [name for name in self._options.names if name not in measured],
            "notes": self._station.notes + set_notes,
        }

    def _settle_current(self) -> None:
        self._settled[self._waiting.popleft()] = None

    def _last_settled(self) -> str:
        return next(reversed(self._settled))

    async def _ask(self, prompt: Prompt, *, has_begun: bool = False, offers_keep: bool = False) -> None:
        """Put a prompt with the choices that are open. `has_begun` says that the sample has a spot already."""
        choices = {}
        if offers_keep:
            choices["keep"] = "keep it, as the sample is uneven"
        if has_begun:
            choices["redo"] = "redo its spots"
        elif self._settled:
            choices["redo"] = f"redo {self._last_settled()!r}"
        if self._waiting:
            choices["skip"] = "skip it"
        answer = self._job.operator.ask(prompt.model_copy(update={"choices": choices}), self._check_choice)
        choice = await self._station.wait_for_operator(answer)
        if choice == "redo" and has_begun:
            raise _OperatorChoiceError("again")
        if choice:
            raise _OperatorChoiceError(choice)

    def _check_choice(self, word: str, name: str) -> None:
        """Refuse a name after any choice but redo, and one that is not settled yet."""
        if not name:
            return
        if word != "redo":
            raise InputError(f"Only redo takes a name. Give {word} alone.")
        try:
            find_name(self._settled, name)
        except InputError:
            raise InputError(f"{name[:100]!r} is not among this tray's samples so far. Check its name.") from None

    async def _follow_choice(self, choice: str) -> None:
        """Change what is waiting. "again" changes nothing, so that the same sample starts over."""
        match choice.split(" ", 1):
            case ["skip"]:
                self._settle_current()
            case ["redo"]:
                await self._reopen(self._last_settled())
            case ["redo", name]:
                await self._reopen(find_name(self._settled, name))

    async def _reopen(self, name: str) -> None:
        await self._job.emit(SampleReopened(name=name))
        del self._settled[name]
        self._waiting.appendleft(name)

    async def _read_spot(self, name: str, text: str, ask: Ask) -> list[Reflectance]:
        """Read one spot, and give each of its readings the geometry that it is filed under."""
        readings = await self._station.read(name, text, ask)
        # Modes that differ in something other than gloss, such as M0 and M2, must not take each other's place.
        needs_modes = len({(reading.specular, reading.geometry) for reading in readings}) < len(readings)
        if needs_modes and len({reading.mode for reading in readings}) < len(readings):
            raise LabError(f"{name!r} came in {len(readings)} modes with no names. Set the instrument to give one.")
        labelled = []
        for reading in readings:
            geometry = self._options.geometry or reading.geometry
            if needs_modes:
                geometry = f"{geometry} {reading.mode}"
            labelled.append(replace(reading, geometry=geometry.strip()))
        return labelled

    async def _read_spots(self, name: str) -> list[list[Reflectance]]:
        count = self._options.spots
        which_spot = f", for spot 1 of {count}" if count > 1 else ""
        spots = [await self._read_spot(name, f"Put {name!r} {self._station.place}{which_spot}.", self._ask)]
        ask_for_more = partial(self._ask, has_begun=True)
        for spot in range(2, count + 1):
            spots.append(await self._read_spot(name, f"Move {name!r} to spot {spot} of {count}.", ask_for_more))
        return spots

    async def _measure(self, name: str) -> None:
        """Read a sample's spots, and add their mean in each mode to the library."""
        job = self._job
        spots = await self._read_spots(name)
        samples, outlier = await job.compute(measured_samples, name, spots, job.ledger.stamp, job.name)
        if outlier:
            replacement = await self._offer_new_spot(name, outlier)
            if replacement is not None:
                spots[outlier.spot] = replacement
                samples, _ = await job.compute(measured_samples, name, spots, job.ledger.stamp, job.name)

        last = self._last_sample
        if last and last.name != name and delta_e00(last.lab, samples[0].lab) < _SAME_DE00:
            warning = f"it reads the same as {last.name!r}, which may not have been taken away"
            samples = [sample.warned(warning) for sample in samples]
        await job.add_to_ledger(*samples)
        events = [self._note_kept(sample) for sample in samples]
        await job.emit(*events)
        self._last_sample = samples[0]

    async def _offer_new_spot(self, name: str, outlier: Stray) -> list[Reflectance] | None:
        """Read a spot in place of an outlier, or return None if the operator keeps that.

        It is offered only once, so that a mottled glaze is not measured until it looks even.
        """
        text = (
            f"Spot {outlier.spot + 1} of {name!r} is {outlier.de00:.1f} dE00 from the others. "
            f"If that was a slip or a speck, put it {self._station.place} for a new spot."
        )
        try:
            return await self._read_spot(name, text, partial(self._ask, has_begun=True, offers_keep=True))
        except _OperatorChoiceError as error:
            if error.choice != "keep":
                raise
            return None

    def _note_kept(self, sample: Sample) -> SampleKept:
        """Note a sample as kept, and return the event that says so, with its change from the library's last."""
        earlier_lab = self._library_labs.get(sample.key)
        self._library_labs[sample.key] = sample.lab
        event = SampleKept(
            **sample.model_dump(include=SampleKept.model_fields.keys() - {"type"}),
            set_name=sample.set_name,
            srgb=lab_to_hex(sample.lab)[0],
            change_de00=None if earlier_lab is None else float(delta_e00(earlier_lab, sample.lab)),
        )
        self._kept[sample.set_name, sample.name] = event
        return event
