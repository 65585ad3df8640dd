"""How long a run has been broken off. Only the wall clock can tell, and it may have been changed."""

from datetime import UTC, datetime

from .events import RunResumed, RunStarted
from .journal import Journal

_ROUNDING_S = 2


def seconds_since_last_event(journal: Journal) -> float | None:
    """Measure the break by the wall clock. None if that is now earlier than the run's last event."""
    last_resumed = next(journal.timed(RunResumed, newest_first=True), None)
    began_s, start = last_resumed or next(journal.timed(RunStarted))
    since_start_s = (datetime.now(UTC) - datetime.fromisoformat(start.started_utc)).total_seconds()
    away_s = began_s + since_start_s - journal.last_time_s()
    if away_s < -_ROUNDING_S and start.clock == "real":  # a rehearsal's own clock may run ahead
        return None
    return max(away_s, 0)
