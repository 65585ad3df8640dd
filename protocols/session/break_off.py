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
    """Find the lights that were pinned when the last answer was given. Empty if there is no answer."""
    rated_s = next((time_s for time_s, _ in journal.timed(Answer, newest_first=True)), -math.inf)
    for time_s, pinned in journal.timed(LightsPinned, newest_first=True):
        if time_s < rated_s:
            return pinned.lights
    return []


def _end_of_last_phase_s(journal: Journal) -> float:
    for _, phase in journal.timed(Phase, newest_first=True):
        if phase.step >= 0:
            return phase.actual_s + phase.duration_s
    return 0


def _ended_with_a_lamp_lost(journal: Journal) -> bool:
    """Say whether a lamp did not go dark at the end, or an instrument was lost after the last light was shown."""
    ending = journal.ending()
    if ending and not ending.dark:
        return True
    return journal.last_number(InstrumentLost) > journal.last_number(Shown)


def _got_ready_since_last_dark(journal: Journal) -> bool:
    last_dark = max(journal.last_number(RunResumed), journal.last_number(Unattended))
    return journal.last_number(Ready) > last_dark


def _step_last_shown(journal: Journal) -> int | None:
    shown = journal.last(Shown)
    return shown.step if shown and shown.step >= 0 else None


@dataclass(frozen=True)
class BreakOff:
    """The state that a stop, a failure or a crash left a session in."""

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
        """Stand in for the break-off of a session that is new."""
        return cls(lit_until_s=-math.inf, observed_until_s=0, checks=[], lights=[])

    @classmethod
    def of(cls, journal: Journal) -> Self:
        """Read it from an unfinished session's journal."""
        was_clock_put_back = seconds_since_last_event(journal) is None
        ended_s = -math.inf if was_clock_put_back else journal.last_time_s()
        is_lamp_lost = _ended_with_a_lamp_lost(journal)
        checks = journal.all(DriftChecked)
        has_failed_check = bool(checks) and checks[-1].stopped
        was_ready = _got_ready_since_last_dark(journal) and not (is_lamp_lost or has_failed_check)
        return cls(
            lit_until_s=ended_s if was_ready else -math.inf,
            observed_until_s=min(_end_of_last_phase_s(journal), ended_s),
            checks=checks,
            lights=_lights_last_rated(journal),
            doubted_step=_step_last_shown(journal) if is_lamp_lost else None,
        )

    def gap(self, now_s: float, step: int) -> Gap:
        """Make the event that records the observer's time away. Its length is NaN if that is not known."""
        duration_s = now_s - self.observed_until_s
        return Gap(cause="break-off", duration_s=duration_s if math.isfinite(duration_s) else math.nan, step=step)
