"""A simulated observer whose answers come from a user's script, in the script's own process.

The session puts each question here, and waits. The script fetches it, and brings the answer when it comes for the next.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ..errors import InputError, LabError
from ..instruments import CabinetName
from ..messages.replies import Json
from ..spectrum import GRID_NM, Floats
from ..trials.questions import Adjustment, Choice, Scale
from .simulation import Viewing

_LONGEST_SILENCE_S = 3600
_REPLY_WITHIN_S = 0.5
"""Even with no question, since Windows delivers no Ctrl-C to a script that waits on a socket."""
_MOST_STEPS_LISTED = 11


class ScriptedObserver:
    """Passes a session's questions to a script, and the script's answers back."""

    def __init__(self, look: Callable[[CabinetName], Floats]) -> None:
        self._look = look
        self._viewing: Viewing | None = None
        """The question that awaits its answer."""
        self._answer = 0.0
        self._steps: tuple[int, ...] = ()
        self._answered = asyncio.Event()
        self._has_news = asyncio.Event()

    def look(self, cabinet: CabinetName) -> Floats:
        return self._look(cabinet)

    async def respond(self, viewing: Viewing) -> tuple[float, float]:
        """Wait for the script's answer, and return it with the seconds that it is taken to have needed."""
        await self._ask(viewing)
        return self._answer, viewing.window_s / 2

    async def steer(self, viewing: Viewing) -> tuple[int, ...]:
        """Wait for the script's steps."""
        await self._ask(viewing)
        return self._steps

    async def _ask(self, viewing: Viewing) -> None:
        self._viewing = viewing
        self._answered.clear()
        self._has_news.set()
        try:
            async with asyncio.timeout(_LONGEST_SILENCE_S):
                await self._answered.wait()
        except TimeoutError:
            raise LabError("The script gave no answer for an hour. Its earlier answers are kept.") from None
        finally:
            self._viewing = None

    def give(self, answer: float | list[int]) -> None:
        """Take a rating, the index of what is chosen, or steps. Raise InputError if the question has no such answer."""
        if self._viewing is None:
            raise InputError("No question awaits an answer. Ask for the next one first.")
        question = self._viewing.question
        if isinstance(question, Adjustment):
            self._steps = _as_steps(question, answer)
        else:
            self._answer = _as_stored(question, self._viewing.question_name, answer)
        self._viewing = None
        self._has_news.clear()
        self._answered.set()

    async def next_question(self) -> Json | None:
        """Describe the question that awaits its answer. Return None if none comes soon."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_REPLY_WITHIN_S):
                await self._has_news.wait()
        if self._viewing is None:
            self._has_news.clear()
            return None
        return _described(self._viewing)

    def close(self) -> None:
        """Let a script that waits for a question hear at once that the session is over."""
        self._has_news.set()


def _as_steps(question: Adjustment, answer: float | list[int]) -> tuple[int, ...]:
    steps = tuple(answer) if isinstance(answer, list) else ()
    if refusal := question.refusal(steps):
        raise InputError(f"{answer} is refused: {refusal}. Return a tuple of steps, or of zeros to accept the light.")
    return steps


def _as_stored(question: Scale | Choice, name: str, answer: float | list[int]) -> float:
    """Check a script's answer, and convert it to what a person's would be stored as."""
    if isinstance(answer, list):
        raise InputError(f"Steps are for an adjustment, and the question is {name!r}. Return one number.")
    if isinstance(question, Choice):
        if answer not in (0, 1):
            raise InputError(f"{answer:g} is no choice. Return 0 for the left or first, and 1 for the right or second.")
        return answer + 1
    if refusal := question.refusal(answer):
        raise InputError(f"On {name!r}, {refusal}. Return {_ratings_of(question)}.")
    return question.nearest(answer)


def _ratings_of(scale: Scale) -> str:
    if not scale.step:
        return f"a number from {scale.low:g} to {scale.high:g}"
    count = round((scale.high - scale.low) / scale.step) + 1
    steps = [f"{scale.low + index * scale.step:g}" for index in range(min(count, _MOST_STEPS_LISTED))]
    if count > _MOST_STEPS_LISTED:
        steps[3:] = ["...", f"{scale.high:g}"]
    return f"one of {', '.join(steps)}"


def _described(viewing: Viewing) -> Json:
    """Write a question, and what was seen for it, as JSON."""
    question = viewing.question
    described: Json = {
        "question": viewing.question_name,
        "condition": viewing.condition,
        "exhibit": viewing.exhibit,
        "wavelength_nm": GRID_NM.tolist(),
        "lights": [{"name": light.name, "irradiance": light.irradiance.tolist()} for light in viewing.lights],
        "samples": [{"name": sample.name, "lab": sample.lab} for sample in viewing.samples],
    }
    if isinstance(question, Scale):
        described |= question.model_dump(include={"low", "high", "step"})
    if isinstance(question, Adjustment):
        described |= {"axes": list(question.directions), "adjusted": viewing.adjusted, "moved": viewing.moved}
    return described
