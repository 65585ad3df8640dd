"""Keeping observers off the broker, and whoever watches it blind. It is shared, and nothing can be withdrawn from it.

An adaptive procedure's next lights follow from the last answers, so what a trial shows is as private as they are.
"""

import json
import re
from typing import Any

from ...messages.replies import Json

_OBSERVER_KEYS = ("observer", "rating", "chosen", "setting", "by", "response_s", "entry", "reason")
_ID_IN_A_RUNS_NAME = re.compile(r"(\d-(?:simulated-)?session)-\w[\w-]*")
_STIMULUS_KEYS = ("condition", "against", "swapped", "start")
_HIDDEN_KINDS = ("repeat", "catch")
_LIGHTS_BY_EVENT = {"shown": "measurements", "switched": "drives", "setting_measured": "irradiance"}


def anonymise(payload: str) -> str:
    """Take observers' IDs and answers, and what each trial shows, out of a JSON payload. A run keeps its number."""
    return json.dumps(_without_observers(json.loads(payload)))


def _without_observers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_observers(item) for key, item in _blinded(value).items() if key not in _OBSERVER_KEYS}
    if isinstance(value, list):
        if value and isinstance(value[0], int | float):  # a spectrum, say: long, and with nothing to take out
            return value
        return [_without_observers(item) for item in value]
    if isinstance(value, str):
        return _ID_IN_A_RUNS_NAME.sub(r"\1", value)
    return value


def _blinded(fields: Json) -> Json:
    """Hide the stimulus in a session's step, event or status. Anything else is returned as it is."""
    is_step = "kind" in fields and "swapped" in fields
    if is_step:
        kind = "trial" if fields["kind"] in _HIDDEN_KINDS else fields["kind"]
        return {key: item for key, item in fields.items() if key not in _STIMULUS_KEYS} | {"kind": kind}
    if not _ID_IN_A_RUNS_NAME.search(str(fields.get("run"))):
        return fields
    if fields.get("type") in _LIGHTS_BY_EVENT:
        return fields | {_LIGHTS_BY_EVENT[fields["type"]]: {}}
    if fields.get("purpose") == "setting":
        return fields | {"drives": {}, "values": []}
    if "state" in fields:
        return fields | {"drives": None}
    return fields
