"""A session that a user's function answers: what the function is given, and the exchange with the daemon."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

from typing_extensions import TypedDict

from ..errors import InputError
from ..messages.replies import Json, Started
from .hold import Hold
from .http import Connection

if TYPE_CHECKING:
    from ..spectrum import Floats


class RehearsalOptions(TypedDict, total=False):
    """A session's options, as `labctl run` has them."""

    pilot: bool
    new_visit: bool
    resume: bool
    screening: dict[str, str]


@dataclass(frozen=True, eq=False)
class RehearsalLight:
    """A light as the simulated scene truly gave it, stray light included."""

    name: str
    wavelength_nm: "Floats" = field(repr=False)
    irradiance: "Floats" = field(repr=False)
    """W/(m2 nm)"""


@dataclass(frozen=True)
class RehearsalSample:
    name: str
    lab: tuple[float, ...]
    """CIELAB"""


@dataclass(frozen=True)
class RehearsalTrial:
    """One question, and what the observer has seen for it."""

    question: str
    """A scale's name, "rating" for a study's one [scale], "choice" or "adjust"."""
    lights: tuple[RehearsalLight, ...]
    """Left to right, or first to last."""
    samples: tuple[RehearsalSample, ...]
    """From the left."""
    condition: str
    exhibit: str
    """Empty if the study has none."""
    low: float = 0
    high: float = 1
    step: float = 1
    """The answer goes from `low` to `high` in these steps, or in any if this is 0."""
    axes: tuple[str, ...] = ()
    """In an adjustment, those to give steps on."""
    adjusted: int = 0
    """The index in `lights` of the one that the steps move."""
    moved: tuple[int, ...] = ()
    """How far the last answer moved it on each axis, which is 0 at an end of the range. Empty as a trial starts."""


class Rehearsal:
    """One such session. The daemon stops it if this program ends first, in whatever way."""

    def __init__(self, connection: Connection, observer: str, respond: object, options: RehearsalOptions) -> None:
        if not callable(respond):
            raise InputError(f"respond is {respond!r:.40}. Give a function that takes a trial, and returns its answer.")
        self._connection = connection
        self._observer = observer
        self._options = options
        self._hold = Hold(connection)
        self._started: Started | None = None

    def start(self) -> RehearsalTrial | None:
        """Start the session, and return its first question. Return None if it ends with none."""
        self._started = self._hold.send(
            "start", job="run", observer=self._observer, simulate=True, scripted=True, options=self._options
        )
        return self._next_trial(None)

    def answer(self, trial: RehearsalTrial, answer: object) -> RehearsalTrial | None:
        """Answer a question, and return the next. Return None once the session has ended."""
        return self._next_trial(_as_steps(answer, trial) if trial.axes else _as_number(answer, trial))

    def _next_trial(self, answer: float | list[int] | None) -> RehearsalTrial | None:
        reply = self._hold.send("rehearse", answer=answer)
        while not (reply["trial"] or reply["is_over"]):
            reply = self._hold.send("rehearse")
        if reply["is_over"]:
            return None
        return _as_trial(**reply["trial"])

    def finish(self) -> Json:
        """Let go of a session that has ended, and return its last event."""
        assert self._started is not None
        self._hold.release()
        last: Json = {}
        for event in self._connection.events(self._started["run"], self._started["after"]):
            last = event or last
        return last

    def abandon(self, error: BaseException) -> None:
        """Stop the session because of an error, and add to the error how to go on."""
        self._hold.release()
        if self._started:
            error.add_note(
                f"{self._started['run']} has stopped, and its answers so far are kept. "
                f"Go on with rehearse({self._observer!r}, respond, resume=True)."
            )


def _as_number(answer: Any, trial: RehearsalTrial) -> float:
    """Take a number of Python's or numpy's. True and False are refused, since either could mean "the first"."""
    if getattr(answer, "shape", None) == ():
        answer = answer.item()
    if isinstance(answer, Real) and not isinstance(answer, bool) and math.isfinite(answer):
        return float(answer)
    wanted = f"a number from {trial.low:g} to {trial.high:g}"
    if trial.question == "choice":
        wanted = "the index of the one that is chosen, 0 or 1"
    raise InputError(f"respond returned {answer!r:.60} for {trial.question!r}. Return {wanted}.")


def _as_steps(answer: Any, trial: RehearsalTrial) -> list[int]:
    """Take a whole number for each axis, of Python's or numpy's. One axis may have it with no tuple."""
    import numpy as np

    with suppress(ValueError):
        steps = np.atleast_1d(answer)
        is_numbers = steps.shape == (len(trial.axes),) and steps.dtype.kind in "iuf" and np.isfinite(steps).all()
        if is_numbers and (steps == steps.round()).all():
            return [int(step) for step in steps]
    raise InputError(
        f"respond returned {answer!r:.60} for {trial.question!r}. Return a tuple with a whole number of steps for "
        f"{' and one for '.join(trial.axes)}. All zeros accepts the light."
    )


def _as_trial(wavelength_nm: list[float], lights: list[Json], samples: list[Json], **others: Any) -> RehearsalTrial:
    import numpy as np

    seen = [RehearsalLight(light["name"], np.array(wavelength_nm), np.array(light["irradiance"])) for light in lights]
    shown = [RehearsalSample(sample["name"], tuple(sample["lab"])) for sample in samples]
    others |= {key: tuple(others[key]) for key in ("axes", "moved") if key in others}
    return RehearsalTrial(lights=tuple(seen), samples=tuple(shown), **others)
