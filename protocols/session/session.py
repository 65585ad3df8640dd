"""A session that is about to be played."""

from dataclasses import dataclass

from labctl.records.events import Scheduled
from labctl.records.playlist import Playlist

from .break_off import BreakOff
from .lighting import Lighting
from .presenter import Presenter


@dataclass(frozen=True)
class Session:
    """What is to be played, as `prepare` found it."""

    lighting: Lighting
    presenter: Presenter | None
    """In a study of samples."""
    scheduled: Scheduled
    playlist: Playlist
    has_place: bool = False
    broke_off: BreakOff | None = None
    rehearsal_notice: str = ""
