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
    """A study's samples, and which are in view. `photographs` is by sample, and empty unless the pad shows them."""

    def __init__(self, stimuli: StimulusSet, photographs: dict[str, Path]) -> None:
        self.stimuli = stimuli
        self.on_pad = stimuli.settings.on_pad
        self._photographs = photographs
        self._samples = {sample.name: sample for sample in stimuli.samples}
        self.showing = 0
        """The one in view."""

    def set_cues(self, job: Job) -> None:
        """Replace the cues that were written for a comparison of two cabinets."""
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
        """List a step's samples from the left."""
        samples = [self._samples[name] for name in self.stimuli.conditions[step.condition]]
        return samples[::-1] if step.swapped else samples

    def clear(self, job: Job) -> None:
        """Take the samples as out of view, and blank the pad."""
        self.showing = 0
        job.responses.pad_display.clear()

    async def present(self, job: Job, step: Step) -> None:
        """Return once a step's samples are in view."""
        samples = self.samples_of(step)
        if not self.on_pad:
            await self._ask_operator(job, samples)
        elif not job.responses.is_simulated:
            await self._put_on_pad(job, samples)
        self.showing = step.showing

    async def _ask_operator(self, job: Job, samples: list[ShownSample]) -> None:
        """Have the operator put the samples in. Raise SkippedError if they choose to skip them."""
        names = [repr(sample.name) for sample in samples]
        if len(samples) > 1:
            roles = self.stimuli.settings.roles
            places = [f"as the {role}" for role in roles] if roles else ["on the left", "on the right"]
            names = [f"{name} {place}" for name, place in zip(names, places, strict=False)]
        prompt = Prompt(text=f"Put in {' and '.join(names)}.", choices={"skip": "skip it, if one is missing"})
        choice = await job.operator.ask(prompt)
        if choice:
            raise SkippedError

    async def _put_on_pad(self, job: Job, samples: list[ShownSample]) -> None:
        """Have a pad draw the samples. If that fails, pause the session and raise PausedError."""
        swatches = [sample.srgb for sample in samples]
        try:
            photographs = []
            if self._photographs:
                for sample in samples:
                    file = self._photographs[sample.name]
                    photographs.append(await job.compute(for_pad, file, sample.photograph_sha256))
            await job.responses.pad_display.put(swatches, photographs, bool(self.stimuli.settings.roles))
        except LabError as error:
            job.operator.pause(str(error))
            raise PausedError from error
