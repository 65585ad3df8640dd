"""Setting keys in study.toml, with its comments and line ends kept."""

import re
from collections.abc import Mapping
from typing import Any

import tomlkit

from ..errors import InputError
from ..files import replacing
from ..settings import read_toml
from .config import study_model
from .folder import STUDY_FILE, Setup


def rewrite(setup: Setup, changes: Mapping[str, Any]) -> None:
    """Set top-level keys, and tables of keys, in study.toml. The file stays as it is unless the result is valid."""
    path = setup.folder / STUDY_FILE
    _, text_now = read_toml(path, study_model())
    if text_now != setup.study_text:
        raise InputError(f"{STUDY_FILE} was edited meanwhile, and is left as it is. Run the command again.")
    text = setup.study_text.replace("\r\n", "\n")
    tables = {name: keys for name, keys in changes.items() if isinstance(keys, Mapping)}
    for name, keys in tables.items():
        for key in keys.keys() - tomlkit.parse(text).get(name, {}).keys():
            text = _uncomment(text, name, key)
    document: Any = tomlkit.parse(text)
    for name, value in changes.items():
        if name in tables and name in document:
            document[name].update(value)
        else:
            document[name] = value
    newline = "\r\n" if "\r\n" in setup.study_text else "\n"
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8", newline=newline)
        read_toml(draft, study_model())


def _uncomment(text: str, table: str, key: str) -> str:
    """Take the # from a table's line like `# key = 4`, if it has one, so that the key keeps its explanation."""
    table_so_far = rf"^\[{table}\].*\n(?:(?!\s*\[).*\n)*?"
    return re.sub(rf"(?m)({table_so_far})# (?={key} = \d+ *(#|$))", r"\1", text, count=1)
