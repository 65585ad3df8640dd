"""Taking an observer's ID out of what is kept about others: their notes, and their copies of study.toml."""

import json
import re
import tomllib
from functools import lru_cache
from typing import Any

import tomlkit

from .journal import NumberedRow
from .runfolder import same_observer

_IN_ITS_PLACE = "[withdrawn]"
_NAMING = r"session-|(?:observer|participant|subject|rater|\bID) #?"
_COMMENT = re.compile(r"""(?m)^((?:[^#"'\n]|"(?:\\.|[^"\\\n])*"|'[^'\n]*')*+)(#.*)""")
_FREE_TEXT = {"note": "text", "voided": "reason", "unvoided": "reason", "run_ended": "message"}
"""By type of event, the field that may name anyone."""


def is_everyday_word(observer: str) -> bool:
    """Say whether an ID is a number, or so few letters that a note would use it for other things."""
    return bool(re.fullmatch(r"[0-9]+|[A-Za-z]{1,2}", observer))


def redacted_text(text: str, observer: str) -> str:
    """Replace the ID wherever it stands as a word. One like 3 or A must follow a word such as "observer"."""
    before = _NAMING if is_everyday_word(observer) else rf"{_NAMING}|(?<![A-Za-z0-9_-])"
    pattern = rf"({before}){re.escape(observer)}(?![A-Za-z0-9_]|-\w)"
    return re.sub(pattern, rf"\1{_IN_ITS_PLACE}", text, flags=re.IGNORECASE)


@lru_cache(16)  # most runs hold the same text
def redacted_study(study_toml: str, observer: str) -> str:
    """Take the ID out of `exclude` and out of the comments. All else stays as it was typed."""
    document: Any = tomlkit.parse(study_toml)
    excluded = document.get("analysis", {}).get("exclude", [])
    for place in reversed(range(len(excluded))):
        if same_observer(excluded[place], observer):
            del excluded[place]
    text = tomlkit.dumps(document)
    without_mentions = _COMMENT.sub(lambda line: line[1] + redacted_text(line[2], observer), text)
    # A # within a string of several lines is no comment.
    return without_mentions if tomllib.loads(without_mentions) == tomllib.loads(text) else text


def redacted_row(row: NumberedRow, observer: str) -> NumberedRow:
    """Give a journal's row without the ID. One that never had it comes back unchanged."""
    number, time_s, kind, data = row
    if kind not in (*_FREE_TEXT, "run_started", "run_resumed"):
        return row
    event = json.loads(data)
    if kind in _FREE_TEXT:
        event[_FREE_TEXT[kind]] = redacted_text(event[_FREE_TEXT[kind]], observer)
    else:
        event["study_toml"] = redacted_study(event["study_toml"], observer)
        analysis = event["study"]["analysis"]
        analysis["exclude"] = [each for each in analysis["exclude"] if not same_observer(each, observer)]
    if event == json.loads(data):
        return row
    return number, time_s, kind, json.dumps(event, ensure_ascii=False, separators=(",", ":"))
