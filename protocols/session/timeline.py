"""Phase onsets on absolute deadlines."""

from typing import Any

from labctl.clock import Clock
from labctl.records.events import Phase, PhaseName

LATE_S = 0.05


class Timeline:
    """When the next phase is due: at the planned end of the last, so that small delays never add up."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.due_s = clock.now_s()

    async def finish(self) -> None:
        """Wait for the end of the phase under way."""
        await self._clock.sleep_until(self.due_s)

    def allow_for_operator(self) -> None:
        """Put the next phase off until now if it is overdue, since time spent on a prompt is not lateness."""
        self.due_s = max(self.due_s, self._clock.now_s())

    def restart(self) -> None:
        """Make the next phase due now, as after a pause, which may have cut a phase short."""
        self.due_s = self._clock.now_s()

    async def next(self, phase: PhaseName, duration_s: float, step: int, trial: int = 0, **more: Any) -> Phase:
        """Wait for the onset. A late phase is flagged and keeps its whole length: nothing catches up."""
        await self.finish()
        planned_s = self.due_s
        actual_s = self._clock.now_s()
        late = actual_s - planned_s > LATE_S * self._clock.speed
        self.due_s = (actual_s if late else planned_s) + duration_s
        return Phase(
            phase=phase,
            step=step,
            trial=trial,
            planned_s=planned_s,
            actual_s=actual_s,
            duration_s=duration_s,
            late=late,
            **more,
        )
