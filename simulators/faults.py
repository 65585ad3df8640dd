"""What goes wrong on a simulated instrument's wire."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence

import numpy as np

from .devices import Device, OutOfRange
from .settings import Fault, FaultKind

_OUT_OF_RANGE: tuple[OutOfRange, ...] = ("saturation", "too_dark")


class Faults:
    """One instrument's faults, which stand between its port and its device.

    They take real time, whatever a job's clock does.
    """

    def __init__(self, planned: Sequence[Fault], rng: np.random.Generator) -> None:
        self.planned = list(planned)
        self.happened: deque[FaultKind] = deque(maxlen=1000)
        self.device = Device()
        self._rng = rng
        self._request_count = 0
        self._plugged_in_at_s = 0.0
        self._due: list[Fault] = []

    def add(self, kind: FaultKind, duration_s: float = 3) -> None:
        """Add a fault for the next request that it can befall."""
        self._due.append(Fault(instrument="", kind=kind, at=1, duration_s=duration_s))

    def unplug(self, duration_s: float = math.inf) -> None:
        """Cut the instrument's link and its power."""
        self._plugged_in_at_s = time.monotonic() + duration_s
        self.device.power_cycle()

    def replug(self) -> None:
        self._plugged_in_at_s = 0

    @property
    def is_unplugged(self) -> bool:
        return time.monotonic() < self._plugged_in_at_s

    def _draw(self, *, for_reading: bool) -> Fault | None:
        """Pick the fault, if any, that befalls a reading or else a request. One that is due comes before chance."""
        by_chance = [fault for fault in self.planned if fault.share and self._rng.random() < fault.share]
        for fault in (*self._due, *by_chance):
            befalls_readings = fault.kind in _OUT_OF_RANGE
            if befalls_readings == for_reading:
                self._due = [other for other in self._due if other is not fault]
                self.happened.append(fault.kind)
                return fault
        return None

    def draw_out_of_range(self) -> OutOfRange | None:
        """Decide whether the meter reports this reading as too bright or too dark."""
        fault = self._draw(for_reading=True)
        if fault is None:
            return None
        return "saturation" if fault.kind == "saturation" else "too_dark"

    async def answer(self, device: Device, request: bytes) -> AsyncIterator[bytes]:
        """Yield the device's reply to a request, as any fault leaves it. A fault spoils only its first piece."""
        self._request_count += 1
        self._due += [fault for fault in self.planned if fault.at == self._request_count]
        fault = None if self.is_unplugged else self._draw(for_reading=False)
        if fault and fault.kind == "unplug":
            self.unplug(fault.duration_s)
        if self.is_unplugged or (fault and fault.kind == "silence"):
            return
        async for piece in device.respond(request):
            if fault is None:
                yield piece
                continue
            yield await self._spoil(piece, fault)
            if fault.kind == "torn":
                return
            fault = None

    async def _spoil(self, piece: bytes, fault: Fault) -> bytes:
        """Delay a piece of a reply, cut it short, flip one of its bits, or put noise before it."""
        match fault.kind:
            case "late":  # what it says is by then stale
                await asyncio.sleep(fault.duration_s)
            case "torn":
                return piece[: self._rng.integers(len(piece))]
            case "corrupt":
                position = int(self._rng.integers(len(piece)))
                bit = int(self._rng.integers(8))
                corrupted = bytearray(piece)
                corrupted[position] ^= 1 << bit
                return bytes(corrupted)
            case "noise":
                length = int(self._rng.integers(1, 9))
                return self._rng.bytes(length) + piece
        return piece
