"""Samples as stimuli: on the pad, or put in by the operator."""

from pathlib import Path

from labctl.errors import LabError
from labctl.job import Job
from labctl.job.operator import PausedError
from labctl.records.events import Event, Prompt, ShownSample, StimuliPinned
from labctl.records.revisions import LedgerEntry, StimulusSet
from labctl.records.showing import samples_in_order
from labctl.study.steps import Step

from ..lighting import Lighting
from ..photographs import for_pad
from .base import Presenter, SkippedError


class SamplePresenter(Presenter):
    """What the two ways of showing samples share."""

    delays_viewing = True

    def __init__(self, lighting: Lighting, stimuli: StimulusSet) -> None:
        super().__init__(lighting)
        self.ids["stimuli_id"] = stimuli.id
        self._stimuli = stimuli
        self._samples = {sample.name: sample for sample in stimuli.samples}

    def options(self, step: Step) -> list[str]:
        return samples_in_order(step, self._stimuli.conditions)

    def samples(self, step: Step) -> list[ShownSample]:
        return [self._samples[name] for name in self.options(step)]

    def pinned(self) -> list[Event]:
        return [StimuliPinned(samples=self._stimuli.samples, conditions=self._stimuli.conditions)]

    def to_freeze(self) -> list[LedgerEntry]:
        return [self._stimuli]


class SamplesByHand(SamplePresenter):
    """The operator puts the samples in the test cabinet, or in the lab's own booth."""

    cues_instead = {"compare": "open"}

    @property
    def card(self) -> str:
        if booth := self._stimuli.settings.booth:
            return f"Switch on the booth ({booth}), and leave only the neutral grey card (L* 50) in it."
        return "Take every sample out, and put the neutral grey card (L* 50) in the test cabinet."

    async def present(self, job: Job, step: Step) -> None:
        """Have the operator put the samples in. Raise SkippedError if they choose to skip them."""
        names = [repr(name) for name in self.options(step)]
        if len(names) > 1:
            roles = self._stimuli.settings.roles
            places = [f"as the {role}" for role in roles] if roles else ["on the left", "on the right"]
            names = [f"{name} {place}" for name, place in zip(names, places, strict=False)]
        prompt = Prompt(text=f"Put in {' and '.join(names)}.", choices={"skip": "skip it, if one is missing"})
        choice = await job.operator.ask(prompt)
        if choice:
            raise SkippedError


class SamplesOnPad(SamplePresenter):
    """Swatches or photographs on the observer's screen, whose grey is the rest."""

    shuts_eyes = False
    cues_instead = {"close": "", "open": "", "compare": "", "card": "surround"}

    def __init__(self, lighting: Lighting, stimuli: StimulusSet, photographs: dict[str, Path]) -> None:
        """Show photographs, which are by sample, or else swatches."""
        super().__init__(lighting, stimuli)
        self._photographs = photographs

    @property
    def card(self) -> str:
        return "Open the pad on the observer's screen (d in the UI, or `labctl pad`), and tap it to fill the screen."

    async def present(self, job: Job, step: Step) -> None:
        """Have a pad draw the samples. If that fails, pause the session and raise PausedError."""
        if job.responses.simulated_observer:
            return
        samples = self.samples(step)
        swatches = [sample.srgb for sample in samples]
        try:
            photographs = []
            if self._photographs:
                for sample in samples:
                    file = self._photographs[sample.name]
                    photographs.append(await job.compute(for_pad, file, sample.photograph_sha256))
            has_roles = bool(self._stimuli.settings.roles)
            await job.responses.pad_display.put(swatches, photographs, has_roles, job.setup.study.choice is not None)
        except LabError as error:
            job.operator.pause(str(error))
            raise PausedError from error
