"""What the player asks of every way of showing a stimulus."""

from abc import ABC, abstractmethod

from labctl.job import Job
from labctl.records.events import Event, ShownSample, TunedLight
from labctl.records.grids import Grid
from labctl.records.revisions import LedgerEntry
from labctl.study.steps import Step

from ..lighting import Lighting


class SkippedError(Exception):
    """The operator cannot put a stimulus in."""


class Presenter(ABC):
    """One way of showing a study's stimuli. The player keeps the time, and sets the lamps to the lights named here."""

    intervals = 1
    """How many viewings a trial has."""
    shuts_eyes = True
    """Whether the eyes are shut in a rest. If not, the stimulus comes only when the rest is over."""
    delays_viewing = False
    """Whether a viewing waits until the stimulus is there, without being late."""
    cues_instead: dict[str, str] = {}
    """By the usual cue, what is said in its place."""

    def __init__(self, lighting: Lighting) -> None:
        self.lighting = lighting
        self.ids = dict(lighting.ids)
        """The revisions that are shown, as a place in the design names them."""

    @property
    @abstractmethod
    def card(self) -> str:
        """What the operator must do for the adaptation."""

    @abstractmethod
    def options(self, step: Step) -> list[str]:
        """Name what a step's observer judges, left to right or first to last."""

    def lights(self, step: Step, interval: int) -> list[TunedLight]:
        """List each cabinet's light in one of a step's intervals, which count from 1."""
        return self.lighting.standby

    def grid(self, step: Step) -> Grid | None:
        """Give the lights that a step's observer steers through, if it is an adjustment."""
        return None

    def samples(self, step: Step) -> list[ShownSample]:
        """List a step's samples from the left."""
        return []

    def pinned(self) -> list[Event]:
        """List what a run must store of its stimuli, besides the lights."""
        return []

    def to_freeze(self) -> list[LedgerEntry]:
        """List what the ledger must keep once the study has its first scored answer."""
        return []

    async def present(self, job: Job, step: Step) -> None:  # noqa: B027
        """Do what a step's stimulus needs besides its lights, and return once that is done."""
