"""Puts a semantic study's samples before the observer: on the pad, or through the operator."""

from pathlib import Path

from labctl.errors import LabError
from labctl.job import Job
from labctl.job.operator import PausedError
from labctl.records.events import Prompt, ShownSample
from labctl.records.revisions import StimulusSet
from labctl.study.schedule import Step

from .photographs import for_pad

_PAD_CUES = {"close": "", "open": "", "compare": "", "card": "surround"}
"""The eyes stay open before a screen, whose grey is the rest."""


class SkippedError(Exception):
    """The operator cannot put a sample in."""


class Presenter:
    def __init__(self, stimuli: StimulusSet, photographs: dict[str, Path]) -> None:
        self.stimuli, self.on_pad, self._photographs = stimuli, stimuli.settings.on_pad, photographs
        self._samples = {sample.name: sample for sample in stimuli.samples}
        self.showing = 0
        """The one in view."""

    def open(self, job: Job) -> None:
        self._job = job
        job.responses.cues_instead = _PAD_CUES if self.on_pad else {"compare": "open"}

    @property
    def card(self) -> str:
        """What the operator must do for the adaptation."""
        if self.on_pad:
            return (
                "Open the pad on the observer's screen (d in the UI, or `labctl pad`), and tap it to fill the screen."
            )
        if booth := self.stimuli.settings.booth:
            return f"Switch on the booth ({booth}), and leave only the neutral grey card (L* 50) in it."
        return "Take every sample out, and put the neutral grey card (L* 50) in the test cabinet."

    def samples_of(self, step: Step) -> list[ShownSample]:
        """From the left."""
        return [self._samples[name] for name in self.stimuli.conditions[step.condition][:: -1 if step.swapped else 1]]

    def clear(self) -> None:
        self.showing = 0
        self._job.responses.pad_display.clear()

    async def present(self, step: Step) -> None:
        job, samples, roles = self._job, self.samples_of(step), self.stimuli.settings.roles
        if not self.on_pad:
            places = [f" as the {role}" for role in roles] if roles else [" on the left", " on the right"]
            parts = [repr(each.name) + at * (len(samples) > 1) for each, at in zip(samples, places, strict=False)]
            if await job.operator.ask(
                Prompt(text=f"Put in {' and '.join(parts)}.", choices={"skip": "skip it, if one is missing"})
            ):
                raise SkippedError
        elif not job.responses.is_simulated:
            try:
                files = [
                    (self._photographs[each.name], each.photograph_sha256) for each in samples if self._photographs
                ]
                photographs = [await job.compute(for_pad, *file) for file in files]
                await job.responses.pad_display.put([each.srgb for each in samples], photographs, bool(roles))
            except LabError as error:
                job.operator.pause(str(error))
                raise PausedError from error
        self.showing = step.showing
