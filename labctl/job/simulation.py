"""What a simulated bench offers in place of a lab: instruments' ports, an operator and observers."""

from dataclasses import dataclass
from typing import Any, Protocol

from ..clock import Clock
from ..records.events import Prompt
from ..study.scale import Scale


@dataclass(frozen=True)
class RatingQuestion:
    """What a trial asks. The names only seed a simulated observer's quirks: it must see the light for itself."""

    exhibit: str
    condition: str
    scale: Scale
    window_s: float
    colours: tuple[tuple[float, float, float], ...] = ()
    """The CIELAB of the samples in view. A study of lights has none."""


class SimulatedObserver(Protocol):
    def rate(self, question: RatingQuestion) -> tuple[float, float]:
        """Look at the cabinets, and return the rating and the seconds taken to give it."""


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

    def begin_job(self, job: str, clock: Clock) -> None: ...

    def end_job(self) -> None: ...

    def observer(self, observer_id: str) -> SimulatedObserver: ...
