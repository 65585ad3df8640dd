"""What the pad is to show, and whether it has. As with a lamp, a viewing begins only once it has answered."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from time import perf_counter

from ..errors import InputError, LabError
from ..messages.replies import Json
from ..records.events import Display, DisplaySeen
from ..records.recorder import Recorder

DRAWN_WITHIN_S = 8
_UNSEEN_AFTER_S = 3
_MOST_DISPLAYS = 50


class PadDisplay:
    def __init__(self, recorder: Recorder, announce: Callable[[], None]) -> None:
        self._recorder, self._announce = recorder, announce
        self._drawn, self._displays = asyncio.Event(), set[Display]()
        self._photographs: Sequence[bytes] = ()
        self._in_view_at_s = 0.0
        self.stimulus: Json | None = None
        """It names no sample, since the observer can read it."""

    async def put(self, swatches: Sequence[str], photographs: Sequence[bytes], has_roles: bool) -> None:
        """Return once a pad has drawn it."""
        about = {"swatches": swatches, "has_photographs": bool(photographs), "has_roles": has_roles}
        self.stimulus, self._photographs, self._drawn = (
            about | {"id": secrets.token_hex(8)},
            photographs,
            asyncio.Event(),
        )
        self._announce()
        try:
            await asyncio.wait_for(self._drawn.wait(), DRAWN_WITHIN_S)
        except TimeoutError:
            self.clear()
            raise LabError("The pad did not show the stimulus. Open it again, in front of any other window.") from None

    def note_in_view(self, stimulus_id: str) -> None:
        if self._is_up(stimulus_id):
            self._in_view_at_s = perf_counter()

    @property
    def is_unseen(self) -> bool:
        """Whether there is a stimulus, and no pad has lately said that it shows it."""
        return self.stimulus is not None and perf_counter() - self._in_view_at_s > _UNSEEN_AFTER_S

    def clear(self) -> None:
        if self.stimulus:
            self.stimulus, self._photographs = None, ()
            self._announce()

    def _is_up(self, stimulus_id: str) -> bool:
        return self.stimulus is not None and self.stimulus["id"] == stimulus_id

    def photograph(self, stimulus_id: str, index: int) -> bytes:
        if not (self._is_up(stimulus_id) and 0 <= index < len(self._photographs)):
            raise InputError("That photograph is no longer shown.")
        return self._photographs[index]

    async def note_drawn(self, stimulus_id: str, display: Display) -> None:
        if self._is_up(stimulus_id):
            drawn, self._in_view_at_s = self._drawn, perf_counter()
            if display not in self._displays and len(self._displays) < _MOST_DISPLAYS:
                self._displays.add(display)
                await self._recorder.emit(DisplaySeen(**dict(display)))
            drawn.set()
