"""A session that is about to be played."""

from dataclasses import dataclass

from labctl.records.events import Scheduled
from labctl.records.playlist import Playlist
from labctl.study.schedule import Schedule

from .break_off import BreakOff
from .lighting import Lighting
from .presenters.base import Presenter


@dataclass(frozen=True)
class Session:
    """What is to be played, as `prepare` found it."""

    presenter: Presenter
    scheduled: Scheduled
    playlist: Playlist
    schedule: Schedule
    """It makes the steps of the trials that are still to be chosen."""
    has_place: bool = False
    broke_off: BreakOff | None = None
    rehearsal_notice: str = ""

    @property
    def lighting(self) -> Lighting:
        return self.presenter.lighting
