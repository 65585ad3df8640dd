"""The closed loop around one lamp: propose drives, read the meter, learn from it, and confirm."""

from dataclasses import dataclass

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.light import reach
from labctl.light.design import HEADROOM, MARGIN
from labctl.light.feedback import Drift, propose
from labctl.light.lamp import Lamp
from labctl.light.targets import Goal
from labctl.spectrum import Floats, Ints

from ..settings import TuneSettings
from .confirmation import NEAR, Verdict, judge, unsteady, without_strays

_REPEATABILITY_READINGS = 12
_FEWEST_CONFIRMATIONS = 3
_SURPRISING = 0.08


@dataclass(frozen=True)
class Reached:
    drives: Drives
    verdict: Verdict
    readings: int
    """In the search."""
    confirmations: int
    problem: str


class Loop:
    """`beside` is what the other cabinet shows meanwhile, and `leaked` how much of that arrives in this one."""

    def __init__(self, job: Job, cabinet: CabinetName, lamp: Lamp, settle_s: float = 0) -> None:
        self._job, self._cabinet, self.lamp, self._settle_s = job, cabinet, lamp, settle_s
        self._settings = job.setup.study.table("tune", TuneSettings)
        self._drift = Drift.unknown(lamp.channels)
        self._repeats = np.zeros(0)

    async def measure_repeatability(self) -> None:
        """Of whatever light is on."""
        self._repeats = await self._readings("repeatability")

    async def _readings(self, purpose: str) -> Floats:
        readings = np.array([await self._job.measure(self._cabinet, purpose) for _ in range(_REPEATABILITY_READINGS)])
        return without_strays(readings, readings)

    async def check_steady(self, goal: Goal) -> None:
        """With that light on again. A lamp that is still warming passes every light, and then drifts from them all."""
        if moved := await self._job.compute(unsteady, self._repeats, await self._readings("steadiness"), goal):
            raise LabError(
                f"The {self._cabinet} cabinet's light did not hold still during tuning: {moved}. Raise warm_up_s in "
                "rig.toml, keep the room's light constant, and run `labctl tune` again."
            )

    async def guess(self, goal: Goal, anchor: Floats) -> Drives:
        return tuple((await self._job.compute(propose, self.lamp, self._drift, goal, anchor, None)).tolist())

    async def reach(
        self,
        name: str,
        goal: Goal,
        anchor: Floats,
        beside: dict[CabinetName, Drives],
        leaked: Floats | float = 0,
        near: float = NEAR,
    ) -> Reached:
        """The goal, with a spectrum like the anchor. The search goes on while a miss is over `near` tolerances."""
        job, lamp, last, readings, confirmations = self._job, self.lamp.plus(leaked), None, 0, 0
        best: tuple[Ints, Verdict] | None = None
        for attempt in range(1, self._settings.attempts + 1):
            drives = await job.compute(propose, lamp, self._drift, goal, anchor, last)
            is_final = attempt == self._settings.attempts
            is_stuck = last is not None and np.array_equal(drives, last[0])
            await job.show(beside | {self._cabinet: tuple(drives.tolist())})
            await job.wait(self._settle_s)
            spectra = [await job.measure(self._cabinet, f"search {name}")]
            while len(spectra) < 3 and all(_differ(spectra[-1], other) for other in (anchor, *spectra[:-1])):
                spectra.append(
                    await job.measure(self._cabinet, f"search {name}")
                )  # a stray one would mislead the drift
            spectrum, readings = spectra[-1], readings + len(spectra)
            if not spectrum.sum() > 0.1 * anchor.sum():
                raise LabError(
                    f"The meter reads under a tenth of the light expected for {name}. Check it and the "
                    f"{self._cabinet} lamp, and that the calibration is this lamp's, in W/(m2 nm)."
                )
            self._drift = await job.compute(self._drift.after, lamp, drives, spectrum)
            glance = await job.compute(judge, spectrum[None], self._repeats, goal)
            if glance.is_within(near) or is_stuck or is_final:
                verdict = await self._confirm(name, goal)
                spectrum, confirmations = verdict.spectrum, confirmations + verdict.readings
                if verdict.passed and (best is None or verdict.reach.max() < best[1].reach.max()):
                    best = (drives, verdict)
                if not verdict.precise or (verdict.passed and (near == NEAR or is_stuck or verdict.is_within(near))):
                    break
            last = (drives, spectrum)
        drives, verdict = best or (drives, verdict)
        problem = "" if verdict.passed else await job.compute(_problem, lamp, self._drift, drives, goal, verdict)
        return Reached(tuple(drives.tolist()), verdict, readings, confirmations, problem)

    async def _confirm(self, name: str, goal: Goal) -> Verdict:
        """Fresh readings only: the one that ended the search may have been lucky."""
        readings, most = list[Floats](), self._settings.most_confirmations
        while True:
            readings.append(await self._job.measure(self._cabinet, f"confirm {name}"))
            kept, is_last = without_strays(np.array(readings), self._repeats), len(readings) >= most
            if len(kept) >= _FEWEST_CONFIRMATIONS or is_last:
                verdict = await self._job.compute(judge, kept, self._repeats, goal)
                if verdict.decided or is_last:
                    return verdict


def _differ(first: Floats, second: Floats) -> bool:
    return bool(abs(first.sum() - second.sum()) > _SURPRISING * second.sum())


def _problem(lamp: Lamp, drift: Drift, drives: Ints, goal: Goal, verdict: Verdict) -> str:
    if not verdict.precise:
        return (
            f"{verdict.readings} readings leave {goal.names[verdict.uncertainties.argmax()]} too uncertain. Steady "
            "the meter and the room's light, or raise tune.most_confirmations in study.toml."
        )
    worst = verdict.reach.argmax()
    centre, width = goal.centres[worst], goal.widths[worst]
    cure = reach.solve(drift.applied_to(lamp, drives.astype(float)), goal, HEADROOM, MARGIN / 2).cure
    return (
        f"{goal.names[worst]} measures {centre + verdict.misses[worst] * width:.5g}, and must surely lie within "
        f"{centre - width:.5g} to {centre + width:.5g}. "
        + (cure or "Calibrate again, or change the target or [tolerance] in study.toml.")
    )
