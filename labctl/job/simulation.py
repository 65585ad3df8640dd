"""What a simulated bench offers in place of a lab: instruments' ports, an operator and observers."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from ..clock import Clock
from ..instruments import CabinetName
from ..records.events import Prompt, ShownSample
from ..spectrum import Floats
from ..trials.questions import ONE_SCALE, Question


@dataclass(frozen=True)
class SeenLight:
    """A light as the simulated scene really gave it, stray light included."""

    name: str
    irradiance: Floats
    """In W/(m2 nm), on the grid."""


@dataclass(frozen=True)
class Viewing:
    """What an observer has seen and is asked. The names only seed a simulated one's quirks."""

    exhibit: str
    condition: str
    question: Question
    window_s: float
    lights: tuple[SeenLight, ...] = ()
    """Left to right, or first to last. Only a simulated observer is given them."""
    samples: tuple[ShownSample, ...] = ()
    """From the left."""
    options: tuple[str, ...] = ()
    """The names of the lights or samples that are judged, in that order."""
    question_name: str = ONE_SCALE
    """As tables and results have it."""
    adjusted: int = 0
    """In an adjustment, the index of the light that moves."""
    moved: tuple[int, ...] = ()
    """How many steps it last moved on each axis, which is 0 at an end. Empty at the start."""
    vary: dict[str, list[float]] = field(default_factory=dict)
    """In a study of thresholds, the ends of each ladder by its axis."""


class SimulatedObserver(Protocol):
    def look(self, cabinet: CabinetName) -> Floats:
        """Give the true irradiance in a cabinet now."""

    async def respond(self, viewing: Viewing) -> tuple[float, float]:
        """Return the rating, or 1 or 2 for a choice, and the seconds taken to give it."""

    async def steer(self, viewing: Viewing) -> tuple[int, ...]:
        """Return the steps to move an adjusted light by, or all zeros to accept it."""


class SimulatedOperator(Protocol):
    def carry_out(self, prompt: Prompt) -> None:
        """Do to the bench what the prompt asks, such as moving the meter."""


class Bench(SimulatedOperator, Protocol):
    """A simulated lab, built from the rig and a folder for its state.

    Building it and `observer` may be slow, and run in a thread.
    """

    async def start(self, *, on_pty: bool = False, takes_time: bool = False) -> dict[str, dict[str, Any]]:
        """Start listening, and return for each instrument its `port`, and any other setting that leads there.

        Unless it `takes_time`, waits that only a real instrument needs are set to nothing.
        """

    def run_command(self, text: str) -> str:
        """Do what someone typed at `labctl simulate`, and return what to tell them."""

    async def close(self) -> None: ...

    def ramps(self, cabinet: CabinetName) -> tuple[list[Floats], list[Floats], Floats]:
        """Give what a calibration would find: each channel's drives, its light at each, and the room's light."""

    def begin_job(self, job: str, clock: Clock) -> None: ...

    def end_job(self) -> None: ...

    def true_answer(self, question: Question, irradiance: Floats) -> float:
        """Give what its observers scatter about: a light's rating alone or, for a choice, its Thurstone score."""

    def true_setting(self, axis: str) -> float:
        """Give what its observers scatter about, when they adjust a light alone."""

    def true_threshold(self, axis: str, standard: Floats) -> float:
        """Give the size of the change from this light that its observers' thresholds scatter about."""

    def observer(self, observer_id: str) -> SimulatedObserver: ...
