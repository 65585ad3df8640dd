"""Lights as stimuli: alone, side by side in two cabinets, or one after the other."""

from labctl.instruments import CabinetName
from labctl.records.events import TunedLight
from labctl.records.grids import Grid
from labctl.records.showing import from_the_left, lights_in_order, partners_of
from labctl.study.steps import Step

from ..lighting import Lighting
from .base import Presenter


class LightAlone(Presenter):
    """One light in the test cabinet."""

    cues_instead = {"compare": "look"}

    def __init__(self, lighting: Lighting, has_exhibits: bool) -> None:
        super().__init__(lighting)
        self._partners = partners_of(lighting.lights)
        self._has_exhibits = has_exhibits

    @property
    def card(self) -> str:
        where = "both cabinets" if len(self.lighting.standby) > 1 else "the test cabinet"
        if self._has_exhibits:
            return f"Take every exhibit out, and put the neutral grey card (L* 50) in {where}."
        return f"Take anything that light can harm out of {where}, since study.toml sets no max_lux."

    def options(self, step: Step) -> list[str]:
        return lights_in_order(step, self._partners)

    def lights(self, step: Step, interval: int) -> list[TunedLight]:
        return [self.lighting.light("test", self.options(step)[interval - 1])]

    def grid(self, step: Step) -> Grid | None:
        if not step.start:
            return None
        return self.lighting.grids["reference" if step.swapped else "test", step.condition]


class LightsInSequence(LightAlone):
    """Two lights in the test cabinet. Each has the same blank before it, the same length and the same commands."""

    intervals = 2
    shuts_eyes = False
    delays_viewing = True


class LightsSideBySide(LightAlone):
    """A light in each cabinet, each as it was tuned for the other's leakage."""

    cues_instead = {}

    def __init__(self, lighting: Lighting, has_exhibits: bool, left_cabinet: CabinetName) -> None:
        super().__init__(lighting, has_exhibits)
        self._left_cabinet = left_cabinet

    def options(self, step: Step) -> list[str]:
        return from_the_left(lights_in_order(step, self._partners), self._left_cabinet)

    def lights(self, step: Step, interval: int) -> list[TunedLight]:
        test, reference = lights_in_order(step, self._partners)
        return [self.lighting.light("test", test, reference), self.lighting.light("reference", reference, test)]
