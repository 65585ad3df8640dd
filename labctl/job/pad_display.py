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
    """The stimulus on the pad. `announce` tells the pads that it has changed."""

    def __init__(self, recorder: Recorder, announce: Callable[[], None]) -> None:
        self._recorder = recorder
        self._announce = announce
        self._drawn = asyncio.Event()
        self._recorded_displays: set[Display] = set()
        self._photographs: Sequence[bytes] = ()
        self._in_view_at_s = 0.0
        self.stimulus: Json | None = None
        """It names no sample, since the observer can read it."""

    async def put(
        self, swatches: Sequence[str], photographs: Sequence[bytes], has_roles: bool, is_choice: bool = False
    ) -> None:
        """Put a stimulus up, and return once a pad has drawn it. The two samples of a choice do not touch."""
        self.stimulus = {
            "swatches": swatches,
            "has_photographs": bool(photographs),
            "has_roles": has_roles,
            "is_choice": is_choice,
            "id": secrets.token_hex(8),
        }
        self._photographs = photographs
        self._drawn = asyncio.Event()
        self._announce()
        try:
            await asyncio.wait_for(self._drawn.wait(), DRAWN_WITHIN_S)
        except TimeoutError:
            self.clear()
            raise LabError("The pad did not show the stimulus. Open it again, in front of any other window.") from None

    def note_in_view(self, stimulus_id: str) -> None:
        """Note that a pad still shows this stimulus."""
        if self._is_up(stimulus_id):
            self._in_view_at_s = perf_counter()

    @property
    def is_unseen(self) -> bool:
        """Whether there is a stimulus, and no pad has lately said that it shows it."""
        return self.stimulus is not None and perf_counter() - self._in_view_at_s > _UNSEEN_AFTER_S

    def clear(self) -> None:
        """Take the stimulus down."""
        if self.stimulus:
            self.stimulus = None
            self._photographs = ()
            self._announce()

    def _is_up(self, stimulus_id: str) -> bool:
        return self.stimulus is not None and self.stimulus["id"] == stimulus_id

    def photograph(self, stimulus_id: str, index: int) -> bytes:
        if not (self._is_up(stimulus_id) and 0 <= index < len(self._photographs)):
            raise InputError("That photograph is no longer shown.")
        return self._photographs[index]

    async def note_drawn(self, stimulus_id: str, display: Display) -> None:
        """Let the viewing begin, since a pad has drawn this stimulus. A screen that is new is recorded first."""
        if not self._is_up(stimulus_id):
            return
        drawn = self._drawn  # another stimulus may go up during the write
        self._in_view_at_s = perf_counter()
        if display not in self._recorded_displays and len(self._recorded_displays) < _MOST_DISPLAYS:
            self._recorded_displays.add(display)
            await self._recorder.emit(DisplaySeen(**dict(display)))
        drawn.set()
