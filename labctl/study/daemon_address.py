"""How a client finds a study's daemon. The address and token lie in a file that only this user can read."""

import hashlib
import json
import os
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_state_path

from ..errors import InputError
from .paths import PRIVATE_FOLDER


def issue_ticket(study: Path, file: Path) -> str:
    """Issue a ticket for a job's file.

    Only someone who can write to the study's folder can thus have the daemon read a file.
    """
    ticket = secrets.token_hex(16)
    (study / PRIVATE_FOLDER / f"{ticket}.ticket").write_bytes(os.fsencode(file.resolve()))
    return ticket


def redeem_ticket(study: Path, ticket: str) -> str:
    """Give the path that a ticket was issued for, and use the ticket up."""
    for ticket_file in (study / PRIVATE_FOLDER).glob("*.ticket"):
        if ticket_file.stem == ticket:
            path = os.fsdecode(ticket_file.read_bytes())
            ticket_file.unlink()
            return path
    raise InputError("That ticket is unknown, or used up. Start the job again.")


def user_file(kind: str, key: str) -> Path:
    """Give a path in the user's own state folder, which Windows keeps private by itself."""
    folder = user_state_path("labctl", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:24]}.{kind}"


def hold_file(hold: str) -> Path:
    """Give the file that a client keeps locked while it has a hold on manual control."""
    return user_file("hold", hold)


@dataclass(frozen=True)
class Address:
    """A running daemon's port on this computer, and the token that it accepts."""

    port: int
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @classmethod
    def of(cls, study: Path) -> Self | None:
        """Find the daemon of a study's folder. None if none has left its address."""
        try:
            launch = (study / PRIVATE_FOLDER / "launch").read_text(encoding="ascii")
        except (FileNotFoundError, PermissionError):
            return None
        return cls._read(f"{study}{launch}")

    @classmethod
    def of_port(cls, port: str) -> Self | None:
        """Find the daemon that holds an instrument's port."""
        return cls._read(f"port {port}")

    @classmethod
    def _read(cls, key: str) -> Self | None:
        try:
            return cls(**json.loads(user_file("json", key).read_bytes()))
        except (OSError, ValueError):  # it is absent, or is being written or deleted
            return None

    def publish(self, study: Path) -> Path:
        """Let this study's clients find the daemon. Return the file, for the daemon to delete when it leaves."""
        # Path and mark together, so that neither a copy of the folder nor a new one here finds this daemon.
        launch = secrets.token_hex(8)
        file = self._write(f"{study}{launch}")
        (study / PRIVATE_FOLDER / "launch").write_text(launch, encoding="ascii")
        return file

    def publish_for_port(self, port: str) -> Path:
        """Let `off` in any folder find the daemon that holds this port. Return the file."""
        return self._write(f"port {port}")

    def _write(self, key: str) -> Path:
        file = user_file("json", key)
        file.touch(mode=0o600)
        file.write_text(json.dumps(asdict(self)), encoding="ascii")
        return file
