"""A session's tuned lights."""

from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.records.events import TunedLight
from labctl.records.grids import Grid
from labctl.records.revisions import Exposure, Tuning


class Lighting:
    """A session's lights. With no tuning there are none to set, as on the pad or in a lab's own booth."""

    def __init__(self, tuning: Tuning | None) -> None:
        self.lights = tuning.lights if tuning else []
        self.ids = {"design_id": tuning.design_id, "tuning_id": tuning.id} if tuning else {}
        self.standby = [light for light in self.lights if light.role == "adaptation"]
        """Each cabinet's adaptation light. It also keeps the lamps warm where observers adapt to something else."""
        self.grids = {(grid.cabinet, grid.condition): grid for grid in tuning.grids} if tuning else {}
        self._by_name = {(light.cabinet, light.name): light for light in self.lights}
        self._corrected = {
            (light.cabinet, light.corrects, neighbour): light
            for light in self.lights
            if light.corrects
            for neighbour in light.neighbours
        }

    def check(self, job: Job) -> None:
        """Check every light against the ceiling before the observer arrives."""
        for light in self.lights:
            job.lamps.learn(light.cabinet, light.drives, light.values["lux"], light.irradiance)
            if job.setup.study.exhibits_shown:
                job.lamps.check(light.cabinet, light.drives, job.lamps.ceiling_lux)
        for grid in self.grids.values():
            self._check_grid(job, grid)

    def _check_grid(self, job: Job, grid: Grid) -> None:
        for cabinet, lamp in grid.lamps.items():
            for drives, lux, damage_w_m2 in zip(lamp.drives, lamp.lux.tolist(), lamp.damage_w_m2.tolist(), strict=True):
                job.lamps.expect(cabinet, drives, Exposure(lux, damage_w_m2))
                if job.setup.study.exhibits_shown:
                    job.lamps.check(cabinet, drives, job.lamps.ceiling_lux)

    def light(self, cabinet: CabinetName, name: str, neighbour: str = "") -> TunedLight:
        """Find a cabinet's light, as it was tuned for the one that the other cabinet shows."""
        return self._corrected.get((cabinet, name, neighbour)) or self._by_name[cabinet, name]

    def drives(self, lights: list[TunedLight]) -> dict[CabinetName, Drives]:
        """Give the drives of every lamp in use. One that has none of these lights is dark."""
        dark = {light.cabinet: (0,) * len(light.drives) for light in self.standby}
        return dark | {light.cabinet: light.drives for light in lights}
