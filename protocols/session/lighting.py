"""A session's tuned lights, and which of them go with each step."""

from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job
from labctl.records.events import ADAPTATION_LIGHT, TunedLight
from labctl.records.revisions import Tuning
from labctl.study.schedule import Step


class Lighting:
    """A session's lights. With no tuning there are none to set, as on the pad or in a lab's own booth."""

    def __init__(self, tuning: Tuning | None) -> None:
        self.lights = tuning.lights if tuning else []
        self.ids = {"design_id": tuning.design_id, "tuning_id": tuning.id} if tuning else {}
        self._by_name = {(light.cabinet, light.name): light for light in self.lights}

    def check(self, job: Job) -> None:
        """Check every light against the ceiling before the observer arrives."""
        for light in self.lights:
            job.lamps.learn(light.cabinet, light.drives, light.values["lux"], light.irradiance)
            if job.setup.study.lights:
                job.lamps.check(light.cabinet, light.drives, job.lamps.ceiling_lux)

    def of(self, step: Step | None) -> list[TunedLight]:
        """List a step's light in each cabinet. With no step, or for samples, it is the adaptation light."""
        if not self.lights:
            return []
        if step is None or step.showing or not step.condition:
            return [light for light in self.lights if light.name == ADAPTATION_LIGHT]
        cabinet: CabinetName = "reference" if step.swapped else "test"
        condition = self._by_name[cabinet, step.condition]
        partner = self._by_name[OTHER_CABINET[cabinet], condition.partner]
        return [condition, partner]

    def drives(self, step: Step | None) -> dict[CabinetName, Drives]:
        return {light.cabinet: light.drives for light in self.of(step)}
