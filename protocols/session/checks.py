"""A session's measured checks: which are due, and what their findings do to its ratings."""

from labctl.errors import LabError
from labctl.job import Job
from labctl.job.apparatus import LampFault
from labctl.job.lamps import RefusedLightError
from labctl.records.events import CheckPassed, CheckTime, DriftChecked, Event, TunedLight
from labctl.records.playlist import FOUND_WRONG

from .doubts import Doubts
from .drift_check import DriftCheck
from .session import Session
from .setting_check import SettingCheck, unmeasured_settings


class MeasuredChecks:
    """All the checks of one session. The caller sees that the cabinets are empty and the lamps warm."""

    def __init__(self, session: Session, job: Job, doubts: Doubts) -> None:
        self._job = job
        self._doubts = doubts
        self._playlist = session.playlist
        self._lighting = session.lighting
        self._lights = session.lighting.lights
        self._broke_off = session.broke_off
        self._under_way: DriftCheck | None = None
        self.results: list[DriftChecked] = list(session.broke_off.checks) if session.broke_off else []
        """Every light that has been read, also before a break-off."""

    async def run(self, when: CheckTime) -> None:
        """Measure the light. If it is wrong, end the session with what was rated since the last check in doubt."""
        settings = None
        if when != "break" and unmeasured_settings(self._playlist):  # at a break, the observer is waiting
            settings = SettingCheck(self._job, self._playlist, self._lighting)
        check = await self._measure(self._lights, when, settings)
        if check.has_failed:
            raise LabError(
                f"{check.worst} Check the lamps, the meter and the room's light. If all is well, run `labctl tune`."
            )
        self._doubts.has_passed_a_check = True
        await self._store(CheckPassed())
        if settings:
            await self._store(*await settings.results())

    def is_last_due(self) -> bool:
        """Say whether the session needs a check before it can end."""
        if unmeasured_settings(self._playlist):
            return True
        if not (self._lights and self._job.setup.study.session.measured_check):
            return False
        has_passed = any(each.when == "after" and not each.stopped for each in self.results)
        return bool(self._playlist.unchecked) or not has_passed

    def unchecked_earlier_lights(self) -> list[TunedLight]:
        """Give the lights that the unchecked ratings were given under, if they have been tuned anew since."""
        earlier = self._broke_off.lights if self._broke_off else []
        if not (earlier and self._playlist.unchecked) or self._doubts.has_passed_a_check:
            return []
        if earlier[0].measurement_id == self._lights[0].measurement_id:
            return []
        return earlier

    async def read_earlier_tuning(self, earlier: list[TunedLight]) -> None:
        """Read the lights of an earlier tuning, since a check of the new ones cannot vouch for them."""
        try:
            await self._measure(earlier, "before")
        except RefusedLightError:  # it is another kind of lamp now
            await self._doubts.add(self._playlist.unchecked, "the lamp was changed before a check")

    async def on_early_end(self) -> None:
        """Store a check that was stopped in the middle, if it had already found a light wrong."""
        if self._under_way and self._under_way.has_failed:
            await self._finish(self._under_way)

    async def _measure(
        self, lights: list[TunedLight], when: CheckTime, settings: SettingCheck | None = None
    ) -> DriftCheck:
        check = DriftCheck(self._job, lights, when)
        self._under_way = check
        await check.run(settings.read if settings else None)
        await self._finish(check)
        return check

    async def _finish(self, check: DriftCheck) -> None:
        """Store what a check has found, after any doubts that follow from it."""
        self._under_way = None
        if check.has_failed:
            await self._doubts.on_lamp_fault(LampFault(FOUND_WRONG, is_seen_by_meter=True))
        self.results += check.results
        await self._store(*check.results)

    async def _store(self, *events: Event) -> None:
        for event in events:
            self._playlist.apply_event(event)
        await self._job.emit(*events)
