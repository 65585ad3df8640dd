"""Whose manual control it is, and who has said that the cabinets are empty.

Each manual command names its sender's *hold*. The Python client keeps a file locked for as long as its hold lasts, and
the system releases that lock however the script ends. Other senders can only be known by their silence.
"""

from collections import deque
from contextlib import suppress

from filelock import FileLock, Timeout

from ..job.manual_commands import ManualCommand
from ..study.daemon_address import hold_file

_RELEASED_HOLDS_REMEMBERED = 100


def _is_locked(hold: str) -> bool:
    """Say whether a hold's sender still locks its file. Remove a file that no one locks."""
    file = hold_file(hold)
    if not file.exists():
        return False
    try:
        with FileLock(file, timeout=0):
            pass
    except Timeout:
        return True
    with suppress(OSError):
        file.unlink()
    return False


class Holds:
    """What is known of the senders of the current job's manual commands."""

    def __init__(self) -> None:
        self._owner = ""
        self._said_empty: set[str] = set()
        self._had_lock: set[str] = set()
        # Remembered, since a command may be overtaken by its sender's `stop`.
        self._released = deque[str](maxlen=_RELEASED_HOLDS_REMEMBERED)

    def begin(self, hold: str) -> None:
        """Start afresh, for a job that began under this hold."""
        self._owner = hold
        self._said_empty.clear()
        self._had_lock.clear()
        self._note_lock(hold)

    def _note_lock(self, hold: str) -> None:
        if hold and _is_locked(hold):
            self._had_lock.add(hold)

    def _has_ended(self, hold: str) -> bool:
        return hold in self._had_lock and not _is_locked(hold)

    def admit(self, command: ManualCommand, hold: str) -> ManualCommand:
        """Note what a command says of the cabinets, and return it with what is known of its sender."""
        if hold and hold != self._owner and self._has_ended(self._owner):  # the next sender takes over
            self._owner = hold
            self._note_lock(hold)
        if command.action == "fill" and command.exhibit is None:
            self._said_empty.add(hold)
            self._note_lock(hold)
        return command._replace(sender_said_empty=hold in self._said_empty, sender_holds_lock=hold in self._had_lock)

    def note_done(self, command: ManualCommand) -> None:
        """Forget who called the cabinets empty, once an exhibit's ceiling holds. A refused command changes nothing."""
        if command.action == "fill" and command.exhibit is not None:
            self._said_empty.clear()

    @property
    def is_abandoned(self) -> bool:
        """Whether someone who said that the cabinets are empty has gone."""
        return any(self._has_ended(hold) for hold in self._said_empty)

    @property
    def is_owner_gone(self) -> bool:
        """Whether the job began under a hold whose file is not locked now."""
        return bool(self._owner) and not _is_locked(self._owner)

    def job_rests_on(self, hold: str) -> bool:
        """Say whether the job must end with this hold: it began the job, or called the cabinets empty."""
        return hold == self._owner or hold in self._said_empty

    def release(self, hold: str) -> None:
        """Note that a hold is over."""
        self._released.append(hold)

    def is_released(self, hold: str) -> bool:
        return hold in self._released
