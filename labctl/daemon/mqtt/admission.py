"""Commands that come by MQTT. Each needs an ID of its own, and no ID is obeyed twice."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from ...errors import InputError, LabError
from ...study.folder import read_setup
from ...study.paths import PRIVATE_FOLDER

OFFERED_COMMANDS = (
    "status",
    "pause",
    "stop",
    "off",
    "set-drives",
    "set-light",
    "tune-light",
    "measure",
    "fill",
    "sweep",
    "answer",
    "adjust",
)
SAFE_COMMANDS = ("status", "pause", "stop", "off")
"""These light nothing, and must work when little else does."""
_REMEMBERED_IDS = 100_000
_LONGEST_ID = 100


def admit(study: Path, name: str, identifier: Any, is_retained: bool) -> None:
    """Raise a LabError unless this command may be run. Its ID is used up."""
    if name not in OFFERED_COMMANDS:
        raise InputError(f"MQTT has no such command. Use one of: {', '.join(OFFERED_COMMANDS)}.")
    if is_retained:
        raise InputError("A retained command is never run. Clear it, and publish commands without retain.")
    if name == "status":
        return
    if not _is_valid_id(identifier):
        raise InputError('Give each command an "id" that was never used before, such as the time or a UUID.')
    try:
        _store_id(study, str(identifier))
    except sqlite3.IntegrityError:
        raise InputError("A command with this id has come before, so this one was not run. Give a new id.") from None
    except sqlite3.Error as error:
        if name not in SAFE_COMMANDS:
            raise LabError(f"The id cannot be stored: {error}. Check the disk's free space.") from error
    if name == "fill" and read_setup(study).study.exhibits:
        raise InputError("This study has exhibits, so only someone at the rig can say what the cabinets hold.")


def _is_valid_id(identifier: Any) -> bool:
    if isinstance(identifier, bool) or not isinstance(identifier, str | int):
        return False
    return 0 < len(str(identifier)) <= _LONGEST_ID


def _store_id(study: Path, identifier: str) -> None:
    """Store an ID, or raise sqlite3.IntegrityError if it has come before.

    IDs are kept on disk, since a sender may deliver again to the daemon that follows this one.
    """
    with closing(sqlite3.connect(study / PRIVATE_FOLDER / "mqtt-ids.sqlite")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS used (id TEXT UNIQUE)")
        row = db.execute("INSERT INTO used VALUES (?)", (identifier,)).lastrowid or 0
        db.execute("DELETE FROM used WHERE rowid <= ?", (row - _REMEMBERED_IDS,))
