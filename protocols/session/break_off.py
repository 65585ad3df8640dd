"""What a session's journal says of the moment that it broke off, and so what is due before it goes on."""

import math
from dataclasses import dataclass
from typing import Self

from labctl.records.events import (
    Answer,
    DriftChecked,
    Gap,
    InstrumentLost,
    LightsPinned,
    Phase,
    Ready,
    RunResumed,
    Shown,
    TunedLight,
    Unattended,
)
from labctl.records.journal import Journal
from labctl.records.resuming import seconds_since_last_event


def _lights_last_rated(journal: Journal) -> list[TunedLight]:
    rated_s = next((time_s for time_s, _ in journal.timed(Answer, newest_first=True)), -math.inf)
    pinned = (each for time_s, each in journal.timed(LightsPinned, newest_first=True) if time_s < rated_s)
    return next((each.lights for each in pinned), [])


@dataclass(frozen=True)
class BreakOff:
    lit_until_s: float
    """When the lamps were last known to be warm and checked. Minus infinity if they were not, or it is not known."""
    observed_until_s: float
    """The end of the last scheduled phase. Minus infinity if the computer's clock has been changed since."""
    checks: list[DriftChecked]
    lights: list[TunedLight]
    """Those that its last rating was given under."""
    doubted_step: int | None = None
    """The last that was shown, if a lamp then did not answer as the job ended."""

    @classmethod
    def never(cls) -> Self:
        return cls(-math.inf, 0, [], [])

    @classmethod
    def of(cls, journal: Journal) -> Self:
        ended_s = -math.inf if seconds_since_last_event(journal) is None else journal.last_time_s()
        phases = (phase for _, phase in journal.timed(Phase, newest_first=True) if phase.step >= 0)
        observed_until_s = next((phase.actual_s + phase.duration_s for phase in phases), 0)
        ending, shown = journal.ending(), journal.last(Shown)
        is_lost = bool(ending and not ending.dark) or journal.last_number(InstrumentLost) > journal.last_number(Shown)
        last_dark = max(journal.last_number(RunResumed), journal.last_number(Unattended))
        checks = journal.all(DriftChecked)
        has_failed_check = bool(checks) and checks[-1].stopped
        was_ready = journal.last_number(Ready) > last_dark and not (is_lost or has_failed_check)
        return cls(
            ended_s if was_ready else -math.inf,
            min(observed_until_s, ended_s),
            checks,
            _lights_last_rated(journal),
            shown.step if is_lost and shown and shown.step >= 0 else None,
        )

    def gap(self, now_s: float, step: int) -> Gap:
        duration_s = now_s - self.observed_until_s
        return Gap(cause="break-off", duration_s=duration_s if math.isfinite(duration_s) else math.nan, step=step)
