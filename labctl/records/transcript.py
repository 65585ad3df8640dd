"""A record of an instrument's traffic, and of what its driver made of it: a header, and then one JSON object a line."""

import dataclasses
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..instruments import Direction, InstrumentSettings
from ..spectrum import Quantity
from ..version import __version__

FORMAT = {"format": "labctl-transcript", "format_version": 1}


def as_json(value: Any) -> Any:
    """Convert a call's arguments or result to what JSON would hold."""

    def convert(each: Any) -> Any:
        if isinstance(each, np.ndarray | np.generic):
            return each.tolist()
        return dataclasses.asdict(each)

    return json.loads(json.dumps(value, default=convert))


class Transcript:
    """The writer of one instrument's transcript, which is always a new file."""

    def __init__(self, path: Path, name: str, settings: InstrumentSettings, quantity: Quantity) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb", buffering=0)
        self._began_s = time.perf_counter()
        header = {
            **FORMAT,
            "labctl_version": __version__,
            "started_utc": datetime.now(UTC).isoformat(timespec="seconds"),
            "instrument": name,
            "quantity": quantity,
            "simulated": settings.simulated,
            "settings": settings.model_dump(mode="json"),
        }
        self._write(header)

    def _write(self, entry: dict[str, Any]) -> None:
        with suppress(OSError, ValueError):  # a full disk must not keep a lamp from going dark
            self._file.write(json.dumps(entry).encode() + b"\n")

    def tap(self, direction: Direction, data: bytes) -> None:
        """Record bytes that went to or from the instrument."""
        self._write({"time_s": round(time.perf_counter() - self._began_s, 4), direction: data.hex()})

    def called(
        self, method: str, arguments: Sequence[Any], result: Any = None, error: BaseException | None = None
    ) -> None:
        """Record a call to the driver, with its result or its error."""
        outcome = {"error": type(error).__name__, "message": str(error)} if error else {"result": as_json(result)}
        self._write({"call": method, "arguments": as_json(arguments), **outcome})

    def close(self) -> None:
        self._file.close()
