"""Keeping observers off the broker. It is shared, and nothing can be withdrawn from it."""

import json
import re
from typing import Any

_OBSERVER_KEYS = ("observer", "rating", "response_s", "entry", "reason")
_ID_IN_A_RUNS_NAME = re.compile(r"(\d-(?:simulated-)?session)-\w[\w-]*")


def anonymise(payload: str) -> str:
    """Take every observer's ID and answer out of a JSON payload. A session's run keeps its number."""
    return json.dumps(_without_observers(json.loads(payload)))


def _without_observers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_observers(item) for key, item in value.items() if key not in _OBSERVER_KEYS}
    if isinstance(value, list):
        if value and isinstance(value[0], int | float):  # a spectrum, say: long, and with nothing to take out
            return value
        return [_without_observers(item) for item in value]
    if isinstance(value, str):
        return _ID_IN_A_RUNS_NAME.sub(r"\1", value)
    return value
